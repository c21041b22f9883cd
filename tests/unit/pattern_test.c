#include "unit.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/pattern.h"

static bool picks_symbol(const char *text, const char *name, const char *symbol)
{
	CLEANUP(pattern_deinit) struct pattern pattern;

	pattern_init(&pattern, text);
	return pattern_matches_function(&pattern, name, symbol);
}

static bool picks(const char *text, const char *name)
{
	return picks_symbol(text, name, NULL);
}

static bool picks_module(const char *text, const char *file_name)
{
	CLEANUP(pattern_deinit) struct pattern pattern;

	pattern_init(&pattern, text);
	return pattern_matches_module(&pattern, file_name);
}

static void globs_match_whole_names(void **state)
{
	assert_true(picks("sqlite3*", "sqlite3_step"));
	assert_true(picks("f[aeiou]?", "foo"));
	assert_true(picks("step@libsqlite3", "step"));
	assert_true(picks("@libc", "anything"));
	assert_false(picks("step", "sqlite3_step"));
	assert_false(picks("step", "stepper"));
	assert_false(picks("", "step"));
	assert_true(picks_symbol("_Z3fooi", "foo(int)", "_Z3fooi"));
}

static void clones_answer_to_their_origin(void **state)
{
	assert_true(picks("parse", "parse.isra.0"));
	assert_true(picks("parse", "parse.constprop.0.isra.0"));
	assert_true(picks("parse", "parse(char*) [clone .part.0]"));
	assert_true(picks("parse(char*)", "parse(char*) [clone .part.0]"));
	assert_true(picks("parse.isra.0", "parse.isra.0"));
	assert_false(picks("main", "main.helper"));
}

static void parameters_and_return_types_are_optional(void **state)
{
	assert_true(picks("S::get", "int S::get<int>(int)"));
	assert_true(picks("box::put", "box<std::pair<int, char> >::put(int)"));
	assert_true(picks("ns::hidden", "ns::(anonymous namespace)::hidden()"));
	assert_false(picks("S::get<char>", "int S::get<int>(int)"));
	const char *name = "std::pair<int, long> ns::make<int, long>(int, void (*)(int)) const &";

	assert_true(picks("ns::make<int, long>", name));
	assert_true(picks("ns::make<*>", name));
	assert_true(picks("ns::make<int, long>(int, void (*)(int)) const &", name));
	assert_false(picks("make<int, long>", name));
	assert_false(picks("f(int)", "f(long)"));
	assert_true(picks("ns::name", "ns::name[abi:cxx11](int)"));
	assert_true(picks("(anonymous namespace)::f", "(anonymous namespace)::f()"));
	assert_false(picks("namespace)::f", "(anonymous namespace)::f()"));
	assert_false(picks("Trait>::f", "<Type as Trait>::f"));
	assert_false(picks("outer", "outer()::{lambda()#1}::operator()() const"));
}

static void operators_keep_their_brackets(void **state)
{
	assert_true(picks("A::operator()", "A::operator()(int)"));
	assert_true(picks("A::operator[]", "A::operator[](unsigned long)"));
	assert_true(picks("operator new", "operator new(unsigned long)"));
	assert_true(picks("operator< <int>", "bool operator< <int>(A<int>, A<int>)"));
	assert_false(picks("new", "operator new(unsigned long)"));
	assert_false(picks("bool", "A::operator bool() const"));
}

static void modules_may_leave_out_so_and_version(void **state)
{
	assert_true(picks_module("f", "anything"));
	assert_true(picks_module("f@libc", "libc.so.6"));
	assert_true(picks_module("f@libc.so", "libc.so.6"));
	assert_true(picks_module("f@libc", "libc-2.31.so"));
	assert_true(picks_module("f@libz.so.1", "libz.so.1.2.13"));
	assert_true(picks_module("f@libstdc++", "libstdc++.so.6.0.30"));
	assert_true(picks_module("f@libsqlite3", "libsqlite3.so.0"));
	assert_true(picks_module("f@lib*", "libm.so.6"));
	assert_false(picks_module("f@libc", "libcrypto.so.3"));
	assert_false(picks_module("f@libc", "libc-client.so"));
	assert_false(picks_module("f@libc.so.5", "libc.so.6"));
}

static void any_name_matches_itself_and_a_star(void **state)
{
	static const char *const parts[] = { "(",     ")",      "<",  ">",   "[",        "]",
					     " ",     "*",      "\\", "::",  "operator", "[abi:",
					     ".cold", " const", "f",  ".so", "-1" };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char name[128] = "";
		char *end = name;

		for (uint64_t count = random_below(&seed, 12); count > 0; count--)
			end = stpcpy(end, parts[random_below(&seed, ARRAY_LENGTH(parts))]);
		assert_true(picks(name, name));
		assert_true(picks("*", name));
		assert_false(picks("absent", name));
		assert_false(picks_module("*@absent", name));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_match_whole_names),
		cmocka_unit_test(clones_answer_to_their_origin),
		cmocka_unit_test(parameters_and_return_types_are_optional),
		cmocka_unit_test(operators_keep_their_brackets),
		cmocka_unit_test(modules_may_leave_out_so_and_version),
		cmocka_unit_test(any_name_matches_itself_and_a_star),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
