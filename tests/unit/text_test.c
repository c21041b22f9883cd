#include "unit.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

static char *as_csv(const char *text)
{
	char *field = NULL;
	size_t size;
	FILE *out = open_memstream(&field, &size);

	text_write_csv(out, text);
	fclose(out);
	return field;
}

static void expect(char *(*convert)(const char *), const char *text, const char *expected)
{
	AUTO_FREE char *converted = convert(text);

	assert_string_equal(converted, expected);
}

static void terminals_get_no_controls(void **state)
{
	expect(text_printable, "", "");
	expect(text_printable, "caf\u00e9 \u4e16 \U0001f600", "caf\u00e9 \u4e16 \U0001f600");
	expect(text_printable, "a\nb\tc\r\033[2J\177", "a\\nb\\tc\\r\\x1b[2J\\x7f");
	expect(text_printable, "\xc2\x9b", "\\u009b");
	expect(text_printable, "\xe2\x80\xae\xe2\x80\xac", "\\u202e\\u202c");
	expect(text_printable, "\xe2\x81\xa6\xe2\x81\xa9", "\\u2066\\u2069");
}

static void invalid_utf8_is_shown_by_the_byte(void **state)
{
	expect(text_printable, "\x9b", "\\x9b");
	expect(text_printable, "\xc0\xaf", "\\xc0\\xaf");                   // overlong
	expect(text_printable, "\xed\xa0\x80", "\\xed\\xa0\\x80");          // a surrogate
	expect(text_printable, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); // past U+10FFFF
	expect(text_printable, "\xe4\xb8", "\\xe4\\xb8");                   // cut short
}

static void json_is_quoted_and_valid(void **state)
{
	expect(text_json, NULL, "null");
	expect(text_json, "", "\"\"");
	expect(text_json, "a\"b\\c\n\033", "\"a\\\"b\\\\c\\n\\u001b\"");
	expect(text_json, "\u00e9\xff", "\"\u00e9\\ufffd\"");
}

static void csv_is_never_a_formula(void **state)
{
	expect(as_csv, "plain(name)", "plain(name)");
	expect(as_csv, "", "");
	expect(as_csv, "f(int, \"x\")", "\"f(int, \"\"x\"\")\"");
	expect(as_csv, "=1+1", "\"'=1+1\"");
	expect(as_csv, " @SUM(A1)", "\"' @SUM(A1)\"");
	expect(as_csv, "-2", "\"'-2\"");
	expect(as_csv, "+2", "\"'+2\"");
	expect(as_csv, "a;=1", "\"a;=1\"");
	expect(as_csv, "\t=1\n=2", "\\t=1\\n=2");
}

// The C library judges what is valid UTF-8 and what is a control character.
static void expect_harmless(const char *text)
{
	wchar_t wide[256];
	size_t length = mbstowcs(wide, text, ARRAY_LENGTH(wide));

	assert_in_range(length, 0, ARRAY_LENGTH(wide) - 1);
	for (size_t i = 0; i < length; i++)
		assert_false(iswcntrl((wint_t)wide[i]));
}

static void expect_one_json_string(const char *json)
{
	const char *at = json + 1;

	assert_int_equal(json[0], '"');
	while (*at && *at != '"')
		at += *at == '\\' ? 2 : 1;
	assert_string_equal(at, "\"");
}

static void any_bytes_become_harmless(void **state)
{
	static const char telling[] = "\"\\\n=,\x80\x9b\xa8\xbf\xc2\xe0\xe2\xed\xf0\xf4";
	uint64_t seed = 1;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 30000; round++) {
		char text[17] = { 0 };

		for (uint64_t i = random_below(&seed, sizeof(text)); i-- > 0;)
			text[i] = round % 2 ? telling[random_below(&seed, sizeof(telling) - 1)]
					    : (char)(1 + random_below(&seed, 255));

		AUTO_FREE char *printable = text_printable(text);
		AUTO_FREE char *json = text_json(text);
		AUTO_FREE char *csv = as_csv(text);

		expect_harmless(printable);
		expect_harmless(json);
		expect_harmless(csv);
		expect_one_json_string(json);
		expect(text_printable, printable, printable);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(terminals_get_no_controls),
		cmocka_unit_test(invalid_utf8_is_shown_by_the_byte),
		cmocka_unit_test(json_is_quoted_and_valid),
		cmocka_unit_test(csv_is_never_a_formula),
		cmocka_unit_test(any_bytes_become_harmless),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
