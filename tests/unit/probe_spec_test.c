#include "unit.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/memory.h"
#include "sources/probes/names.h"
#include "sources/probes/spec.h"

static void assert_text(const char *actual, const char *expected)
{
	assert_string_equal(actual ?: "(none)", expected ?: "(none)");
}

static void check(struct probe_spec expected)
{
	CLEANUP(probe_spec_deinit) struct probe_spec spec;

	assert_ok(probe_spec_init(&spec, expected.text));
	assert_text(spec.name, expected.name);
	assert_text(spec.function, expected.function);
	assert_text(spec.module, expected.module);
	assert_int_equal(spec.number, expected.number);
	assert_int_equal(spec.is_glob, expected.is_glob);
}

static void a_module_alone_is_all_of_it(void **state)
{
	char all[] = "*", module[] = "ext4";

	check((struct probe_spec){ "@ext4", NULL, all, module, 0, true });
}

static void malformed_specs_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "", "names no function" },
		{ "a=", "names no function" },
		{ "+4", "names no function" },
		{ "=f", "letters, digits" },
		{ "1a=f", "letters, digits" },
		{ "a b=f", "letters, digits" },
		{ "a=b=f", "more than one =" },
		{ "f@", "one module" },
		{ "f@a@b", "one module" },
		{ "f+1@a+2", "one module" },
		{ "f+", "an offset is" },
		{ "f+-1", "an offset is" },
		{ "f+0x", "an offset is" },
		{ "f+1a", "an offset is" },
		{ "f+18446744073709551616", "an offset is" },
		{ "f*+4", "one function" },
		{ "@ext4+4", "one function" },
		{ "1234", "an address is" },
		{ "0x", "an address is" },
		{ "0x0x1", "an address is" },
		{ "0x10+4", "an address is" },
		{ "0x10@ext4", "an address is" },
		{ "0x1ffffffffffffffff", "an address is" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		CLEANUP(probe_spec_deinit) struct probe_spec spec;

		assert_fails(probe_spec_init(&spec, cases[i][0]), cases[i][1]);
	}
}

static void lengths_are_limited(void **state)
{
	CLEANUP(probe_spec_deinit) struct probe_spec spec;
	char text[PROBE_SPEC_LENGTH_MAX + 2] = "";

	memset(text, 'a', sizeof(text) - 1);
	assert_fails(probe_spec_init(&spec, text), "at most 1024");
	memcpy(text + PROBE_NAME_LENGTH_MAX + 1, "=f", sizeof("=f"));
	assert_fails(probe_spec_init(&spec, text), "at most 128");
}

static char *random_word(uint64_t *seed, const char *first, const char *rest)
{
	size_t length = 1 + random_below(seed, 8);
	char *word = xcalloc(length + 1, 1);

	for (size_t i = 0; i < length; i++) {
		const char *letters = i ? rest : first;

		word[i] = letters[random_below(seed, strlen(letters))];
	}
	return word;
}

static char *random_place(uint64_t *seed, struct probe_spec *spec)
{
	uint64_t form = random_below(seed, 4);

	spec->number = form ? random_any_width(seed) : 0;
	if (form == 1)
		return xasprintf("0x%" PRIx64, spec->number);
	spec->function = random_word(seed, "afx_", form ? "afx_0." : "afx_0.*?[]");
	spec->module = random_below(seed, 2) ? random_word(seed, "a9*", "a9-_") : NULL;
	spec->is_glob = strpbrk(spec->function, "*?[");

	const char *at = spec->module ? "@" : "", *module = spec->module ?: "";

	if (form == 2)
		return xasprintf("%s+0x%" PRIX64 "%s%s", spec->function, spec->number, at, module);
	if (form == 3)
		return xasprintf("%s%s%s+%" PRIu64, spec->function, at, module, spec->number);
	return xasprintf("%s%s%s", spec->function, at, module);
}

static void what_is_written_is_read_back(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		CLEANUP(probe_spec_deinit) struct probe_spec spec = { 0 };
		AUTO_FREE char *place = random_place(&seed, &spec);

		spec.name = random_below(&seed, 2) ? random_word(&seed, "aZ_", "aZ_0") : NULL;
		AUTO_FREE char *text =
			xasprintf("%s%s%s", spec.name ?: "", spec.name ? "=" : "", place);

		spec.text = text;
		check(spec);
	}
}

static void any_text_gives_a_sound_spec_or_an_error(void **state)
{
	static const char letters[] = "aa00x=@+*[-\xff";
	uint64_t seed = 2;

	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *text = random_word(&seed, letters, letters);
		CLEANUP(probe_spec_deinit) struct probe_spec spec;
		struct error *error = probe_spec_init(&spec, text);

		if (error) {
			assert_fails(error, text);
			continue;
		}
		assert_true(!spec.function || (*spec.function && !strpbrk(spec.function, "=@+")));
		assert_true(!spec.module || (*spec.module && !strpbrk(spec.module, "=@+")));
		assert_false(spec.is_glob && spec.number);
	}
}

static void names_without_a_suffix_match_as_fnmatch_has_it(void **state)
{
	uint64_t seed = 3;

	for (int round = 0; round < 50000; round++) {
		AUTO_FREE char *glob = random_word(&seed, "ab*", "aab**?[]\\");
		AUTO_FREE char *name = random_word(&seed, "ab", "aab");

		assert_int_equal(kernel_name_matches(glob, name), fnmatch(glob, name, 0) == 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_module_alone_is_all_of_it),
		cmocka_unit_test(malformed_specs_are_refused),
		cmocka_unit_test(lengths_are_limited),
		cmocka_unit_test(what_is_written_is_read_back),
		cmocka_unit_test(any_text_gives_a_sound_spec_or_an_error),
		cmocka_unit_test(names_without_a_suffix_match_as_fnmatch_has_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
