#include "unit.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"

typedef struct error *parser(const char *text, uint64_t *value);

static uint64_t parsed(parser *parse, const char *text)
{
	uint64_t value = 0;

	assert_ok(parse(text, &value));
	return value;
}

static void durations_are_exact(void **state)
{
	assert_int_equal(parsed(parse_duration, "0"), 0);
	assert_int_equal(parsed(parse_duration, "40ns"), 40);
	assert_int_equal(parsed(parse_duration, "300us"), 300000);
	assert_int_equal(parsed(parse_duration, ".5ms"), 500000);
	assert_int_equal(parsed(parse_duration, "4.35s"), 4350000000);
	assert_int_equal(parsed(parse_duration, "1.5m"), 90 * NS_PER_S);
	assert_int_equal(parsed(parse_duration, "1h"), 3600 * NS_PER_S);
	assert_int_equal(parsed(parse_duration, "0.99999999999999999999999999s"), NS_PER_S - 1);
	assert_int_equal(parsed(parse_duration, "18446744073.709551615s"), UINT64_MAX);
}

static void sizes_are_powers_of_1024(void **state)
{
	assert_int_equal(parsed(parse_size, "4096"), 4096);
	assert_int_equal(parsed(parse_size, "7B"), 7);
	assert_int_equal(parsed(parse_size, "64k"), 64 << 10);
	assert_int_equal(parsed(parse_size, "4MB"), 4 << 20);
	assert_int_equal(parsed(parse_size, "1.5GiB"), UINT64_C(3) << 29);
	assert_int_equal(parsed(parse_size, "2T"), UINT64_C(2) << 40);
}

static void malformed_numbers_are_refused(void **state)
{
	static const char *const texts[] = { "",      ".",     "s",    "K",   "-1",   "-1s",
					     "+1",    " 1",    "1 s",  "1e3", "0x10", "nan",
					     "1..2s", "1.2.3", "1sec", "1Ki", "1KK" };
	uint64_t value;

	for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
		assert_fails(parse_duration(texts[i], &value), "is not a time");
		assert_fails(parse_size(texts[i], &value), "is not a size");
		assert_fails(parse_count(texts[i], UINT64_MAX, &value), "is not a whole number");
	}
	assert_fails(parse_duration("5", &value), "is not a time");
	assert_fails(parse_duration("0.1", &value), "is not a time");
	assert_fails(parse_count("1.0", 10, &value), "is not a whole number");
}

static void limits_are_named(void **state)
{
	uint64_t value;

	assert_fails(parse_duration("18446744073.709551616s", &value), "limit");
	assert_fails(parse_duration("9999999h", &value), "limit");
	assert_fails(parse_size("16777216T", &value), "limit");
	assert_fails(parse_count("18446744073709551616", UINT64_MAX, &value), "limit");
	assert_fails(parse_count("11", 10, &value), "limit of 10");
	assert_ok(parse_count("10", 10, &value));
	assert_int_equal(value, 10);
}

static void formats_pick_the_unit_that_fits(void **state)
{
	assert_string_equal(format_duration(0).text, "0 ns");
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(1002).text, "1.002 us");
	assert_string_equal(format_duration(999999999).text, "999.999 ms");
	assert_string_equal(format_duration(UINT64_MAX).text, "18446744073.709 s");
	assert_string_equal(format_size(1023).text, "1023 B");
	assert_string_equal(format_size(3 << 19).text, "1.5 MiB");
	assert_string_equal(format_size(UINT64_MAX).text, "16777215.9 TiB");
	assert_string_equal(format_count(0).text, "0");
	assert_string_equal(format_count(999).text, "999");
	assert_string_equal(format_count(1000).text, "1,000");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static uint64_t parsed_without(parser *parse, struct short_text shown, char unwanted)
{
	char *kept = shown.text;

	for (const char *at = shown.text; *at; at++) {
		if (*at != unwanted)
			*kept++ = *at;
	}
	*kept = '\0';
	return parsed(parse, shown.text);
}

static void what_is_shown_parses_back(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		uint64_t value = random_any_width(&seed);
		AUTO_FREE char *seconds =
			xasprintf("%" PRIu64 ".%09" PRIu64 "s", value / NS_PER_S, value % NS_PER_S);

		assert_int_equal(parsed(parse_duration, seconds), value);
		assert_int_equal(parsed_without(parse_size, format_count(value), ','), value);
		assert_in_range(parsed_without(parse_duration, format_duration(value), ' '),
				value - value / 1000, value);
		assert_in_range(parsed_without(parse_size, format_size(value), ' '),
				value - value / 10, value);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_exact),
		cmocka_unit_test(sizes_are_powers_of_1024),
		cmocka_unit_test(malformed_numbers_are_refused),
		cmocka_unit_test(limits_are_named),
		cmocka_unit_test(formats_pick_the_unit_that_fits),
		cmocka_unit_test(what_is_shown_parses_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
