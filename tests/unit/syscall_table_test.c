// The table agrees with the kernel's headers, and every row is one that the code can serve.
#include <asm/unistd.h>
#include <glob.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/cpu.h"
#include "syscalls/capturing.h"
#include "syscalls/describe.h"
#include "syscalls/table.h"
#include "unit.h"

// Headers may be newer than the table.
enum {
	NEWEST_NUMBER = 472,
	LAST_OWN_NUMBER = 334, // in Linux 6.1, of those that differ between CPUs
};

static void check_numbers(const char *header, enum syscall_abi abi)
{
	char line[256], name[64], digits[16];
	size_t count = 0;
	CLEANUP(globfree) glob_t found = { 0 };

	if (glob(header, GLOB_BRACE, NULL, &found) != 0)
		return;

	AUTO_FCLOSE FILE *file = fopen(found.gl_pathv[0], "r");

	assert_non_null(file);
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "#define __NR_%63s %15[0-9]", name, digits) != 2)
			continue;

		struct syscall call = { .number = strtoul(digits, NULL, 10), .abi = abi };
		struct syscall_name ours = syscall_name(&call);

		if (call.number <= NEWEST_NUMBER)
			assert_string_equal(ours.text, name);
		count++;
	}
	assert_true(count > 300);
}

static void this_cpu_has_just_the_calls_of_its_header(void **state)
{
	static const struct {
		const char *name;
		uint32_t number;
	} calls[] = {
#include "own_system_calls.h"
	};
	size_t wanted = 0, named = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
		if (calls[i].number > NEWEST_NUMBER)
			continue;
		assert_string_equal(
			syscall_name(&(struct syscall){ calls[i].number, this_cpu.abi }).text,
			calls[i].name);
		wanted += calls[i].number <= LAST_OWN_NUMBER;
	}
	for (uint32_t number = 0; number <= LAST_OWN_NUMBER; number++)
		named += signature_find(this_cpu.abi, number) != NULL;
	assert_int_equal(named, wanted);
	assert_true(named > 250);
}

static void numbers_are_those_of_the_kernel(void **state)
{
	check_numbers("/usr/include/{,x86_64-linux-gnu/}asm/unistd_32.h", ABI_I386);
	for (uint32_t number = 424; number <= NEWEST_NUMBER; number++) {
		assert_non_null(signature_find(ABI_X86_64, number));
		assert_ptr_equal(signature_find(ABI_X86_64, number),
				 signature_find(ABI_I386, number));
		assert_ptr_equal(signature_find(ABI_X86_64, number),
				 signature_find(ABI_AARCH64, number));
	}
}

static void check_type(const struct type *type, unsigned abi)
{
	if (type_is_scalar(type))
		assert_in_range(type->sizes[abi], 2, 8);
	for (size_t i = 0; i < type->count; i++) {
		if (type->form == FORM_STRUCT) {
			const struct field *field = &type->fields[i];

			assert_in_range(field->type->sizes[abi], 1, type->sizes[abi]);
			assert_true(field->offsets[abi] + field->type->sizes[abi] <=
				    type->sizes[abi]);
			check_type(field->type, abi);
		} else if (type->form == FORM_VARIANT) {
			const struct type *chosen = type->variants[i].type;

			assert_int_equal(type->variants[i].selector & ~type->mask, 0);
			assert_true(chosen->form == FORM_OMITTED || type_is_scalar(chosen) ||
				    type->captured->form == chosen->form);
			check_type(chosen, abi);
		} else {
			for (size_t other = 0; other < i; other++)
				assert_true(type->names[other].value != type->names[i].value ||
					    !constant_exists(&type->names[other], abi) ||
					    !constant_exists(&type->names[i], abi));
		}
	}
}

static void check_parameter(const struct signature *call, unsigned index, unsigned abi)
{
	const struct parameter *parameter = &call->parameters[index];
	const struct type *type = parameter->type;

	check_type(type, abi);
	if (!parameter->direction)
		assert_true(type_is_scalar(type) || type->form >= FORM_VARIANT);
	if (type->is_split)
		assert_true(abi == ABI_I386 && index + 1 < SYSCALL_ARGUMENTS);
	if (parameter->other == ARGUMENT_RESULT) {
		assert_int_equal(parameter->direction, POINTS_OUT);
		assert_true(type->form != FORM_VARIANT && type->form != FORM_DESCRIPTOR_SET);
	} else if (parameter->extent != EXTENT_ONE || type->form == FORM_VARIANT) {
		const struct parameter *other = &call->parameters[parameter->other];

		assert_ptr_not_equal(other, parameter);
		assert_non_null(other->name);
		assert_int_equal(other->direction != 0, parameter->extent == EXTENT_COUNTED_AT);
	}
	if (type->form == FORM_DATA)
		assert_int_equal(call->parameters[index + 1].type->form, FORM_UNSIGNED);
	// Names become keys in JSON.
	for (unsigned i = 0; i < index && type->form != FORM_OMITTED; i++)
		assert_string_not_equal(call->parameters[i].name, parameter->name);
}

static void check_rules(unsigned abi, uint32_t number)
{
	static const struct syscall_choice all = { .buffer_size = UINT64_MAX, .with_paths = true };
	struct capture_rules rules = syscall_capture_rules(&all, abi, number);

	assert_in_range(rules.entry_count + rules.exit_count, 0, CAPTURE_RULE_LIMIT);
	for (int i = 0; i < rules.entry_count + rules.exit_count; i++) {
		const struct capture_rule *rule = &rules.list[i];

		assert_int_equal(rule->at_exit, i >= rules.entry_count);
		assert_in_range(rule->limit, 1,
				CAPTURE_SIZE_LIMIT * (rule->kind == CAPTURE_STRINGS ? 4 : 1));
	}
}

static void every_row_is_sound(void **state)
{
	for (unsigned abi = 0; abi < SYSCALL_ABIS; abi++) {
		for (uint32_t number = 0; number < CAPTURED_NUMBER_LIMIT; number++) {
			const struct signature *call = signature_find(abi, number);

			if (!call)
				continue;
			assert_true(strlen(call->name) < sizeof(struct syscall_name));
			for (unsigned i = 0; i < SYSCALL_ARGUMENTS && call->parameters[i].name; i++)
				check_parameter(call, i, abi);
			if (call->result.type)
				check_type(call->result.type, abi);
			check_rules(abi, number);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(this_cpu_has_just_the_calls_of_its_header),
		cmocka_unit_test(numbers_are_those_of_the_kernel),
		cmocka_unit_test(every_row_is_sound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
