// Derives from a call's signature what the kernel must copy.
#include "syscalls/capturing.h"

#include <string.h>

#include "syscalls/table.h"

enum {
	ARRAY_ELEMENT_LIMIT = 32,
	ARM_EXIT = 1,
	ARM_EXIT_GROUP = 248,
};

static const struct type *captured_type(const struct parameter *parameter)
{
	return parameter->type->form == FORM_VARIANT ? parameter->type->captured : parameter->type;
}

static bool holds_data(const struct type *type)
{
	return type->form == FORM_DATA || type->form == FORM_VECTOR || type->form == FORM_MESSAGE;
}

// False if there is nothing to copy.
static bool shape_rule(struct capture_rule *rule, const struct parameter *parameter,
		       const struct syscall_choice *choice, enum syscall_abi abi)
{
	static const uint8_t kinds[] = {
		[EXTENT_ONE] = CAPTURE_FIXED,
		[EXTENT_COUNTED] = CAPTURE_COUNTED,
		[EXTENT_COUNTED_AT] = CAPTURE_COUNTED_AT,
	};
	const struct type *type = captured_type(parameter);

	rule->kind = kinds[parameter->extent];
	rule->count = parameter->extent == EXTENT_ONE ? 0 : parameter->other;
	rule->unit = 1;
	rule->limit = type->sizes[abi];
	if (holds_data(type) && choice->buffer_size < rule->limit)
		rule->limit = choice->buffer_size;
	switch (type->form) {
	case FORM_STRING:
		rule->kind = CAPTURE_STRING;
		break;
	case FORM_STRINGS:
		rule->kind = CAPTURE_STRINGS;
		rule->unit = word_size(abi);
		break;
	case FORM_VECTOR:
		rule->kind = CAPTURE_VECTOR;
		rule->unit = word_size(abi);
		break;
	case FORM_MESSAGE:
		rule->kind = CAPTURE_MESSAGE;
		rule->unit = word_size(abi);
		return true; // for its address, even if no data is wanted
	default:
		if (rule->kind == CAPTURE_COUNTED && type->form <= FORM_STRUCT) {
			rule->unit = rule->limit;
			rule->limit *= ARRAY_ELEMENT_LIMIT;
		}
	}
	return rule->limit > 0;
}

static bool is_descriptor(const struct parameter *parameter)
{
	return parameter->type && !parameter->direction &&
	       type_is_descriptor(captured_type(parameter));
}

static struct capture_rule path_rule(unsigned argument)
{
	return (struct capture_rule){ .kind = CAPTURE_DESCRIPTOR,
				      .at_exit = argument == ARGUMENT_RESULT,
				      .argument = argument,
				      .unit = 1,
				      .limit = CAPTURE_SIZE_LIMIT };
}

// No signature needs more rules than there is room for, which a test checks.
static void add_rule(struct capture_rules *rules, struct capture_rule rule)
{
	rules->list[rules->entry_count + rules->exit_count] = rule;
	if (rule.at_exit)
		rules->exit_count++;
	else
		rules->entry_count++;
}

static void add_rules(struct capture_rules *rules, const struct signature *signature,
		      enum direction direction, const struct syscall_choice *choice,
		      enum syscall_abi abi)
{
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++) {
		const struct parameter *parameter = &signature->parameters[i];
		struct capture_rule rule = { .at_exit = direction == POINTS_OUT, .argument = i };

		if (parameter->direction & direction && shape_rule(&rule, parameter, choice, abi))
			add_rule(rules, rule);
		else if (choice->with_paths && direction == POINTS_IN && is_descriptor(parameter))
			add_rule(rules, path_rule(i));
	}
}

struct capture_rules syscall_capture_rules(const struct syscall_choice *choice,
					   enum syscall_abi abi, uint32_t number)
{
	const struct signature *signature = signature_find(abi, number);
	struct capture_rules rules = { 0 };
	bool wants_nameless = abi == ABI_ARM ? choice->wants_foreign : choice->wants_unknown;

	rules.is_wanted =
		!choice->is_narrowed || (signature ? choice->wanted[abi][number] : wants_nameless);
	rules.never_returns =
		signature ? !signature->result.type
			  : abi == ABI_ARM && (number == ARM_EXIT || number == ARM_EXIT_GROUP);
	if (!signature || !rules.is_wanted)
		return rules;
	add_rules(&rules, signature, POINTS_IN, choice, abi);
	add_rules(&rules, signature, POINTS_OUT, choice, abi);
	if (choice->with_paths && is_descriptor(&signature->result))
		add_rule(&rules, path_rule(ARGUMENT_RESULT));
	return rules;
}

bool syscall_choice_names_any(const struct syscall_choice *choice, enum syscall_abi abi)
{
	return memchr(choice->wanted[abi], true, sizeof(choice->wanted[abi]));
}
