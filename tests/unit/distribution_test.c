#include "unit.h"

#include "analysis/distribution.h"
#include "base/cleanup.h"
#include "base/memory.h"

static int compare(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return *a < *b ? -1 : *a > *b;
}

static void few_values_are_exact(void **state)
{
	CLEANUP(distribution_deinit) struct distribution distribution = { 0 };

	for (uint64_t i = 200; i >= 1; i--)
		distribution_add(&distribution, i * 1000003);
	assert_int_equal(distribution.min, 1000003);
	assert_int_equal(distribution_percentile(&distribution, 50), 100 * 1000003);
	assert_int_equal(distribution_percentile(&distribution, 99), 198 * 1000003);
	assert_int_equal(distribution.max, 200 * 1000003);
}

static void one_repeated_value_stays_exact(void **state)
{
	static const uint64_t values[] = { 0, 127, 128, 1000003, UINT64_MAX };

	for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
		CLEANUP(distribution_deinit) struct distribution distribution = { 0 };

		for (int n = 0; n < 70000; n++)
			distribution_add(&distribution, values[i]);
		assert_int_equal(distribution_percentile(&distribution, 50), values[i]);
		assert_int_equal(distribution_percentile(&distribution, 99), values[i]);
	}
}

static void check_against_sorting(uint64_t seed)
{
	CLEANUP(distribution_deinit) struct distribution distribution = { 0 };
	size_t count = 1 + random_below(&seed, UINT64_C(2) << random_below(&seed, 14));
	AUTO_FREE uint64_t *values = xcalloc(count, sizeof(*values));
	uint64_t common = random_any_width(&seed);

	for (size_t i = 0; i < count; i++) {
		values[i] = random_below(&seed, 3) ? random_any_width(&seed) : common;
		distribution_add(&distribution, values[i]);
	}
	qsort(values, count, sizeof(*values), compare);
	assert_int_equal(distribution.count, count);
	assert_int_equal(distribution.min, values[0]);
	assert_int_equal(distribution.max, values[count - 1]);
	for (size_t percent = 1, rank = 1; percent <= 100; percent++) {
		while (rank * 100 < count * percent)
			rank++;

		uint64_t exact = values[rank - 1];
		uint64_t found = distribution_percentile(&distribution, (unsigned)percent);
		uint64_t error = found > exact ? found - exact : exact - found;

		assert_in_range(error, 0, count <= DISTRIBUTION_EXACT_VALUES ? 0 : exact / 100);
		assert_in_range(found, values[0], values[count - 1]);
	}
}

static void percentiles_are_within_one_percent(void **state)
{
	for (uint64_t seed = 0; seed < 150; seed++)
		check_against_sorting(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_values_are_exact),
		cmocka_unit_test(one_repeated_value_stays_exact),
		cmocka_unit_test(percentiles_are_within_one_percent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
