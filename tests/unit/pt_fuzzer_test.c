// A short, seeded run of the fuzz target, which aborts where a check fails. `make fuzz` goes
// deeper.
#include "../fuzz/pt_fuzzer.h"
#include "base/cleanup.h"
#include "unit.h"

static void likely_packets_over_likely_code(void **state)
{
	unsigned seed = 1;

	for (int round = 0; round < 600; round++) {
		CLEANUP(buffer_deinit) struct buffer input = { 0 };

		pt_fuzz_extend(&input, &seed);
		assert_int_equal(LLVMFuzzerTestOneInput(input.bytes, input.size), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(likely_packets_over_likely_code) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
