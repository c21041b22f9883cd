// A short, seeded run of the fuzz target, which aborts where a check fails. `make fuzz` goes
// deeper.
#include "../fuzz/trace_fuzzer.h"
#include "base/cleanup.h"
#include "unit.h"

static void random_programs(void **state)
{
	uint64_t random = 1;
	uint8_t input[64];

	for (int round = 0; round < 1500; round++) {
		for (size_t i = 0; i < sizeof(input); i++)
			input[i] = random_next(&random);
		input[0] |= FUZZ_PROGRAM;
		assert_int_equal(
			LLVMFuzzerTestOneInput(input, random_below(&random, sizeof(input))), 0);
	}
}

static void mutate_file(const char *path)
{
	AUTO_FCLOSE FILE *golden = fopen(path, "rb");
	uint8_t original[4096] = { 0 }, input[sizeof(original)];
	uint64_t random = 2;

	assert_non_null(golden);

	size_t size = 1 + fread(original + 1, 1, sizeof(original) - 1, golden);

	for (int round = 0; round < 1500; round++) {
		memcpy(input, original, size);
		input[0] = random_below(&random, 64) * FUZZ_MODES + round % FUZZ_PROGRAM;
		for (int i = 0; i <= round % 8; i++)
			input[1 + random_below(&random, size - 1)] ^= 1 << random_below(&random, 8);
		assert_int_equal(LLVMFuzzerTestOneInput(input, size), 0);
	}
}

static void mutations_of_the_golden_files(void **state)
{
	mutate_file(TESTS_FOLDER "/golden/v1.weft");
	mutate_file(TESTS_FOLDER "/golden/v1.1-values.weft");
	mutate_file(TESTS_FOLDER "/golden/v1.2-kernel.weft");
	mutate_file(TESTS_FOLDER "/golden/v1.3-live.weft");
	mutate_file(TESTS_FOLDER "/golden/v1.4-kernel-calls.weft");
	mutate_file(TESTS_FOLDER "/golden/v1.5-samples.weft");
	mutate_file(TESTS_FOLDER "/golden/v1.7-summaries.weft");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_programs),
		cmocka_unit_test(mutations_of_the_golden_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
