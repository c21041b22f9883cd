#include "base/relay.h"

#include "base/memory.h"
#include "unit.h"

struct receiver {
	uint64_t count, out_of_order;
};

static void take_numbers(void *context, const void *items, size_t count)
{
	struct receiver *receiver = context;

	for (size_t i = 0; i < count; i++)
		receiver->out_of_order += ((const uint64_t *)items)[i] != receiver->count++;
}

static void every_item_arrives_once_and_in_order(void **state)
{
	static const uint64_t counts[] = { 0, 1, 4095, 4096, 4097, 8 * 4096, 1000003 };

	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		struct receiver receiver = { 0 };
		struct relay *relay = relay_create(sizeof(uint64_t), take_numbers, &receiver);

		for (uint64_t number = 0; number < counts[i]; number++)
			*(uint64_t *)relay_next(relay) = number;
		relay_destroy(relay);
		assert_int_equal(receiver.count, counts[i]);
		assert_int_equal(receiver.out_of_order, 0);
	}
}

static void so_it_does_on_one_core(void **state)
{
	keep_to_one_core();
	every_item_arrives_once_and_in_order(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_item_arrives_once_and_in_order),
		cmocka_unit_test(so_it_does_on_one_core),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
