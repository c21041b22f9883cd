#include "unit.h"

#include <bpf/btf.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/cpu.h"
#include "sources/probes/prototype.h"

// In the order in which `describe_types` adds them.
enum {
	VOID,
	INT,
	LONG,
	SSIZE,
	UNSIGNED,
	SHORT,
	BOOL,
	CHAR,
	CONST_CHAR,
	STRING,
	BUFFER,
	STATE,
	WIDE_FLAGS,
	PAIR,
	LARGE,
	UNION,
	DOUBLE,
};

static int describe_types(void **state)
{
	struct btf *btf = *state = btf__new_empty();

	btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	btf__add_int(btf, "long", 8, BTF_INT_SIGNED);
	btf__add_typedef(btf, "ssize_t", LONG);
	btf__add_int(btf, "unsigned int", 4, 0);
	btf__add_int(btf, "short", 2, BTF_INT_SIGNED);
	btf__add_int(btf, "_Bool", 1, BTF_INT_BOOL);
	btf__add_int(btf, "char", 1, 0);
	btf__add_const(btf, CHAR);
	btf__add_ptr(btf, CONST_CHAR);
	btf__add_ptr(btf, CHAR);
	btf__add_enum(btf, "state", 4);
	btf__add_enum_value(btf, "BROKEN", -1);
	btf__add_enum64(btf, "flags", 8, false);
	btf__add_enum64_value(btf, "HIGH", UINT64_C(1) << 40);
	btf__add_struct(btf, "pair", 16);
	btf__add_struct(btf, "large", 24);
	btf__add_union(btf, "either", 8);
	return btf__add_float(btf, "double", 8) != DOUBLE;
}

static int forget_types(void **state)
{
	btf__free(*state);
	return 0;
}

static struct probe_types types_of(struct btf *btf, const int *parts, size_t count, bool arguments)
{
	int prototype = btf__add_func_proto(btf, parts[0]);
	struct probe_types types;

	for (size_t i = 1; i < count; i++)
		btf__add_func_param(btf, parts[i] ? (char[]){ (char)('a' + i - 1), 0 } : "",
				    parts[i]);
	probe_types_init(&types, btf, btf__add_func(btf, "f", BTF_FUNC_GLOBAL, prototype),
			 arguments);
	return types;
}

// The result, and then the arguments.
#define PROTOTYPE(name, arguments, ...)                                                            \
	CLEANUP(probe_types_deinit)                                                                \
	struct probe_types name =                                                                  \
		types_of(*state, (const int[]){ __VA_ARGS__ },                                     \
			 ARRAY_LENGTH(((const int[]){ __VA_ARGS__ })), arguments)

#define assert_words(types, ...)                                                                   \
	assert_memory_equal((types).word_of_argument, ((const uint8_t[]){ __VA_ARGS__ }),          \
			    (types).signature.count - 1)

static void each_type_has_its_kind(void **state)
{
	static const struct {
		int type;
		enum value_kind as_result, as_argument;
		uint8_t size;
	} cases[] = {
		{ INT, VALUE_SIGNED_OR_ERROR, VALUE_SIGNED, 4 },
		{ SSIZE, VALUE_SIGNED_OR_ERROR, VALUE_SIGNED, 8 },
		{ SHORT, VALUE_SIGNED, VALUE_SIGNED, 2 },
		{ UNSIGNED, VALUE_UNSIGNED, VALUE_UNSIGNED, 4 },
		{ BOOL, VALUE_BOOL, VALUE_BOOL, 1 },
		{ CONST_CHAR, VALUE_CHAR, VALUE_CHAR, 1 },
		{ STRING, VALUE_POINTER_OR_ERROR, VALUE_STRING, 8 },
		{ BUFFER, VALUE_POINTER_OR_ERROR, VALUE_POINTER, 8 },
		{ STATE, VALUE_SIGNED, VALUE_SIGNED, 4 },
		{ WIDE_FLAGS, VALUE_UNSIGNED, VALUE_UNSIGNED, 8 },
		{ PAIR, VALUE_OPAQUE, VALUE_OPAQUE, 0 },
		{ DOUBLE, VALUE_OPAQUE, VALUE_OPAQUE, 0 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		PROTOTYPE(types, true, cases[i].type, cases[i].type);
		const struct field *fields = types.signature.fields;

		assert_int_equal(types.signature.count, 2);
		assert_int_equal(fields[RESULT_FIELD].kind, cases[i].as_result);
		assert_int_equal(fields[RESULT_FIELD].size, cases[i].size);
		assert_int_equal(fields[FIRST_ARGUMENT_FIELD].kind, cases[i].as_argument);
		assert_string_equal(fields[FIRST_ARGUMENT_FIELD].name, "a");
	}
}

static void enumerators_name_values(void **state)
{
	PROTOTYPE(types, true, STATE, WIDE_FLAGS);
	const struct field *fields = types.signature.fields;

	assert_string_equal(value_enumerator(&fields[0], (struct value){ VALUE_BITS, UINT32_MAX }),
			    "BROKEN");
	assert_string_equal(
		value_enumerator(&fields[1], (struct value){ VALUE_BITS, UINT64_C(1) << 40 }),
		"HIGH");
}

static void unwanted_arguments_are_still_counted(void **state)
{
	PROTOTYPE(types, false, VOID, INT, PAIR);

	assert_int_equal(types.signature.count, 1);
	assert_int_equal(types.signature.fields[RESULT_FIELD].kind, VALUE_VOID);
	assert_int_equal(types.argument_words, 3);
	assert_true(types.suits_trampoline);
}

static void a_pair_takes_two_registers(void **state)
{
	PROTOTYPE(types, true, INT, INT, PAIR, INT, INT, INT, INT);

	assert_words(types, 0, NO_WORD, 3, 4, 5, NO_WORD);
	assert_int_equal(types.argument_words, 7);
}

static void nothing_is_shown_after_a_pair_that_finds_one_register(void **state)
{
	PROTOTYPE(types, true, INT, PAIR, PAIR, INT, PAIR, INT);

	assert_words(types, NO_WORD, NO_WORD, 4, NO_WORD, NO_WORD);
}

static void large_values_travel_in_memory(void **state)
{
	PROTOTYPE(types, true, LARGE, INT, LARGE, DOUBLE, INT);

	if (this_cpu.abi == ABI_X86_64)
		assert_words(types, 1, NO_WORD, NO_WORD, 2);
	else
		assert_words(types, 0, NO_WORD, NO_WORD, 2);
}

static void trampolines_take_only_some_types(void **state)
{
	static const int cases[][2] = {
		{ PAIR, INT }, { INT, LARGE }, { INT, UNION }, { INT, DOUBLE }, { INT, VOID },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		PROTOTYPE(types, true, cases[i][0], STRING, cases[i][1]);

		assert_false(types.suits_trampoline);
		assert_int_equal(types.signature.count, cases[i][1] == VOID ? 2 : 3);
	}
}

static void without_btf_the_result_is_opaque(void **state)
{
	CLEANUP(probe_types_deinit) struct probe_types types;

	probe_types_init(&types, NULL, 0, true);
	assert_int_equal(types.signature.count, 1);
	assert_int_equal(types.signature.fields[RESULT_FIELD].kind, VALUE_OPAQUE);
	assert_false(types.suits_trampoline);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_type_has_its_kind),
		cmocka_unit_test(enumerators_name_values),
		cmocka_unit_test(unwanted_arguments_are_still_counted),
		cmocka_unit_test(a_pair_takes_two_registers),
		cmocka_unit_test(nothing_is_shown_after_a_pair_that_finds_one_register),
		cmocka_unit_test(large_values_travel_in_memory),
		cmocka_unit_test(trampolines_take_only_some_types),
		cmocka_unit_test(without_btf_the_result_is_opaque),
	};

	return cmocka_run_group_tests(tests, describe_types, forget_types);
}
