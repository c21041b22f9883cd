#include "syscalls/argument.h"

#include "syscalls/fields.h"

// getxattr, and recvfrom with MSG_TRUNC, may return more than the size that follows their buffer.
// What lies beyond that size is not the call's.
static void trim_outputs(struct call_view *view)
{
	for (unsigned i = 0; i + 1 < SYSCALL_ARGUMENTS; i++) {
		if (!call_view_slot(view, SLOT_OUTPUT + i))
			continue;

		const struct type *type = view->signature->parameters[i].type;
		struct capture *output = &view->slots[SLOT_OUTPUT + i];
		uint64_t room = view->call->arguments[i + 1];

		if (type && type->form == FORM_DATA && output->size > room) {
			output->size = room;
			output->state = CAPTURE_TRUNCATED;
		}
	}
}

void call_view_init(struct call_view *view, const struct syscall *call)
{
	const struct signature *signature = signature_find(call->abi, call->number);
	struct captures rest = call->captures;
	struct capture capture;

	view->call = call;
	view->signature = signature ? signature : &raw_signature;
	view->abi = call->abi < SYSCALL_ABIS ? call->abi : ABI_X86_64;
	view->has_fields = false;
	view->filled_slots = 0;
	while (rest.size && captures_next(&rest, &capture)) {
		view->has_fields |= capture_is_field(&capture);
		if (capture.slot > SLOT_PEER || capture.state > CAPTURE_UNREADABLE)
			continue;

		// A second try may have read what the first could not.
		const struct capture *earlier = call_view_slot(view, capture.slot);

		if (!earlier || earlier->state == CAPTURE_UNREADABLE) {
			view->slots[capture.slot] = capture;
			view->filled_slots |= 1U << capture.slot;
		}
	}
	trim_outputs(view);
}

static const struct type *select_type(const struct call_view *view,
				      const struct parameter *parameter)
{
	const struct type *type = parameter->type;

	if (type->form != FORM_VARIANT)
		return type;

	uint32_t selector = view->call->arguments[parameter->other] & type->mask;

	for (size_t i = 0; i < type->count; i++)
		if (type->variants[i].selector == selector)
			return type->variants[i].type;
	return type->otherwise;
}

static const struct capture *find_path(const struct call_view *view, const struct type *type,
				       unsigned slot)
{
	const struct capture *path = call_view_slot(view, slot);

	if (!path || !type_is_descriptor(type))
		return NULL;
	return path->state != CAPTURE_UNREADABLE && path->size ? path : NULL;
}

bool call_view_argument(const struct call_view *view, unsigned index, struct argument *argument)
{
	const struct parameter *parameter = &view->signature->parameters[index];
	const struct syscall *call = view->call;

	if (!parameter->name)
		return false;

	const struct type *type = select_type(view, parameter);
	uint64_t value = call->arguments[index];

	if (type->form == FORM_OMITTED)
		return false;
	if (abi_is_32_bit(view->abi))
		value = (uint32_t)value;
	if (type->is_split)
		value |= call->arguments[index + 1] << 32;
	*argument = (struct argument){ .parameter = parameter, .type = type, .value = value };
	// A variant that turns out to be a number was passed as one.
	if (!parameter->direction || (type != parameter->type && type_is_scalar(type))) {
		argument->path = find_path(view, type, SLOT_PATH + index);
		return true;
	}
	argument->is_pointer = true;
	if (parameter->direction & POINTS_IN)
		argument->input = call_view_slot(view, SLOT_INPUT + index);
	if (parameter->direction & POINTS_OUT && (!type->needs_a_result || call->result > 0))
		argument->output = call_view_slot(view, SLOT_OUTPUT + index);
	return true;
}

struct argument call_view_result(const struct call_view *view)
{
	const struct parameter *result = &view->signature->result;

	if (!result->type)
		result = &raw_signature.result;

	const struct type *type = select_type(view, result);

	return (struct argument){ .parameter = result,
				  .type = type,
				  .value = view->call->result,
				  .path = find_path(view, type, SLOT_RESULT_PATH) };
}
