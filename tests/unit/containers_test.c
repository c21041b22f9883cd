#include "unit.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "base/search.h"
#include "base/vector.h"

enum {
	KEYS = 300
};

// A plain array is the model. Its index, times `stride`, is the key; 0 means absent.
static void compare_map_with_model(uint64_t stride, size_t keys, uint64_t seed)
{
	CLEANUP(map_deinit) struct map map = { 0 };
	uint64_t model[KEYS] = { 0 };

	for (int step = 0; step < 2000; step++) {
		uint64_t index = random_below(&seed, keys);
		size_t present = 0;

		if (random_below(&seed, 2)) {
			assert_int_equal(++*map_insert(&map, index * stride), ++model[index]);
		} else {
			map_remove(&map, index * stride);
			model[index] = 0;
		}
		for (size_t i = 0; i < keys; i++) {
			const uint64_t *value = map_find(&map, i * stride);

			assert_int_equal(value ? *value : UINT64_MAX,
					 model[i] ? model[i] : UINT64_MAX);
			present += model[i] != 0;
		}
		assert_int_equal(map.count, present);
	}
}

// Small tables wrap around often, which is where removal can go wrong.
static void map_agrees_with_an_array(void **state)
{
	for (unsigned shift = 0; shift < 56; shift += 5) {
		compare_map_with_model(UINT64_C(1) << shift, 12, shift);
		compare_map_with_model(UINT64_C(1) << shift, KEYS, shift);
	}
	compare_map_with_model(UINT64_MAX, KEYS, 1);
}

static void aligned_keys_spread_over_the_map(void **state)
{
	for (unsigned shift = 0; shift <= 48; shift++) {
		CLEANUP(map_deinit) struct map map = { 0 };
		size_t run = 0;

		for (uint64_t i = 0; i < 4096; i++)
			*map_insert(&map, i << shift) = i;
		for (size_t i = 0; i < map.capacity; i++) {
			run = map.entries[i].used ? run + 1 : 0;
			assert_true(run < 100);
		}
	}
}

static int compare_ints(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void vector_keeps_and_sorts_its_items(void **state)
{
	VECTOR(int) numbers = { 0 };
	int expected = 0;

	VECTOR_SORT(&numbers, compare_ints);
	for (int i = 0; i < 1000; i++) {
		const int *stored = VECTOR_PUSH(&numbers, i * 7 % 1000);

		assert_ptr_equal(stored, VECTOR_LAST(&numbers));
	}
	VECTOR_SORT(&numbers, compare_ints);
	VECTOR_FOR_EACH(number, &numbers)
		assert_int_equal(*number, expected++);
	assert_int_equal(expected, 1000);
	VECTOR_DEINIT(&numbers);
	assert_int_equal(numbers.count, 0);
}

static void reserved_room_is_zeroed(void **state)
{
	VECTOR(int) numbers = { 0 };

	VECTOR_PUSH(&numbers, 7);
	VECTOR_RESERVE(&numbers, 5000);
	assert_int_equal(numbers.items[0], 7);
	for (int i = 1; i < 5000; i++)
		assert_int_equal(numbers.items[i], 0);
	VECTOR_DEINIT(&numbers);
}

static void leading_items_are_counted(void **state)
{
	static const size_t items[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8 };

	for (size_t count = 0; count <= 9; count++)
		for (size_t limit = 0; limit <= 10; limit++)
			assert_int_equal(COUNT_LEADING(item, items, count, *item < limit),
					 limit < count ? limit : count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(aligned_keys_spread_over_the_map),
		cmocka_unit_test(vector_keeps_and_sorts_its_items),
		cmocka_unit_test(reserved_room_is_zeroed),
		cmocka_unit_test(leading_items_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
