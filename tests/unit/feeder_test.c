#include "base/feeder.h"

#include "base/memory.h"
#include "unit.h"

struct counter {
	uint32_t next, end;
};

static bool fill_number(void *context, struct buffer *batch)
{
	struct counter *counter = context;

	buffer_put(batch, &counter->next, sizeof(counter->next));
	return ++counter->next < counter->end;
}

static void every_batch_comes_once_and_in_order(void **state)
{
	static const uint32_t counts[] = { 1, 2, 7, 8, 9, 10007 };

	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		struct counter counter = { 0, counts[i] };
		struct feeder *feeder = feeder_create(fill_number, &counter);
		uint32_t expected = 0;

		for (const struct buffer *batch; (batch = feeder_next(feeder)); expected++) {
			assert_int_equal(batch->size, sizeof(expected));
			assert_memory_equal(batch->bytes, &expected, sizeof(expected));
		}
		assert_int_equal(expected, counts[i]);
		assert_null(feeder_next(feeder));
		feeder_destroy(feeder);
	}
}

static void it_keeps_only_a_little_ahead_and_can_be_left(void **state)
{
	struct counter counter = { 0, UINT32_MAX };
	struct feeder *feeder = feeder_create(fill_number, &counter);

	assert_non_null(feeder_next(feeder));
	feeder_destroy(feeder);
	assert_in_range(counter.next, 1, 8);
}

static void so_it_is_on_one_core(void **state)
{
	keep_to_one_core();
	every_batch_comes_once_and_in_order(state);
	it_keeps_only_a_little_ahead_and_can_be_left(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_batch_comes_once_and_in_order),
		cmocka_unit_test(it_keeps_only_a_little_ahead_and_can_be_left),
		cmocka_unit_test(so_it_is_on_one_core),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
