// The arguments are stored as fields, which readers show in place of the registers. So one that is
// dropped can say so, where its register could only hold a wrong number.
#include "cut/redact_syscall.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "cut/redact_text.h"
#include "syscalls/argument.h"
#include "syscalls/fields.h"
#include "syscalls/scalar.h"
#include "trace/cut_syscall.h"

// Sizes, positions, timeouts and ids of tasks. Any other number may be the program's data.
static bool is_harmless_number(const char *name)
{
	static const char *const names[] = {
		"addr_len",   "addrlen", "backlog", "bufsiz",        "bufsize", "count",
		"error_code", "fd",      "len",     "len_in",        "length",  "max_fd",
		"maxevents",  "n",       "nbytes",  "new_len",       "nfds",    "offset",
		"old_len",    "optlen",  "pgid",    "pid",           "pos",     "sigsetsize",
		"size",       "tgid",    "timeout", "timeout_msecs", "upid",    "vlen",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static bool may_keep(const struct argument *argument, uint64_t value)
{
	const char *name = argument->parameter->name;

	if (argument->is_pointer || !is_user_address(value))
		return false;
	switch (argument->type->form) {
	case FORM_DESCRIPTOR:
	case FORM_DIRECTORY:
	case FORM_MODE:
	case FORM_FLAGS:
	case FORM_SIGNAL:
		return true;
	case FORM_CHOICE:
		return strcmp(name, "key") != 0;
	case FORM_SIGNED:
	case FORM_UNSIGNED:
		return is_harmless_number(name);
	default:
		return false;
	}
}

// `field` holds a name and its NUL, and then the value.
static void put_field(struct buffer *captures, unsigned slot, const struct buffer *field)
{
	captures_put(captures, (struct capture){ (uint8_t)slot, CAPTURE_WHOLE,
						 (uint32_t)field->size, field->bytes });
}

// The rest of its register holds whatever the program had there.
static uint64_t own_bits(const struct argument *argument, unsigned abi)
{
	unsigned size = argument->type->sizes[abi];

	return size < sizeof(uint64_t) ? argument->value & ((UINT64_C(1) << 8 * size) - 1)
				       : argument->value;
}

static void keep_arguments(struct buffer *captures, const struct call_view *view, uint64_t *kept)
{
	CLEANUP(buffer_deinit) struct buffer field = { 0 };
	struct argument argument;

	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++) {
		if (!call_view_argument(view, i, &argument))
			continue;

		uint64_t value = own_bits(&argument, view->abi);

		field.size = 0;
		buffer_put_string(&field, argument.parameter->name);
		if (may_keep(&argument, value)) {
			put_scalar(&field, argument.type, view->abi, value);
			kept[i] = value;
			if (argument.type->is_split)
				kept[i + 1] = value >> 32;
		} else {
			buffer_put_text(&field, REDACTED);
		}
		// Readers take it for a word unless it is a number.
		put_field(captures,
			  argument.type->form <= FORM_DIRECTORY ? SLOT_NUMBER_FIELD
								: SLOT_WORD_FIELD,
			  &field);
	}
}

// The return from a signal's handler gives back a register of the interrupted code.
static bool may_keep_result(const struct call_view *view)
{
	const char *name = view->signature->name;

	return syscall_failed(view->call) || (is_user_address((uint64_t)view->call->result) &&
					      !(name && strstr(name, "sigreturn")));
}

struct syscall redact_syscall(struct buffer *captures, const struct syscall *call)
{
	struct syscall kept = {
		.number = call->number,
		.abi = call->abi,
		.flags = call->flags &
			 (SYSCALL_NO_RESULT | SYSCALL_BEGAN_EARLIER | SYSCALL_RESULT_REDACTED),
	};
	struct call_view view;

	call_view_init(&view, call);
	captures->size = 0;
	keep_arguments(captures, &view, kept.arguments);
	kept.captures = (struct captures){ captures->bytes, captures->size };
	if (call->flags & SYSCALL_NO_RESULT)
		return kept;
	if (may_keep_result(&view))
		kept.result = call->result;
	else
		kept.flags |= SYSCALL_NO_RESULT | SYSCALL_RESULT_REDACTED;
	return kept;
}

struct captures redact_fields(struct buffer *captures, struct captures fields)
{
	CLEANUP(buffer_deinit) struct buffer field = { 0 };

	captures->size = 0;
	for (struct capture capture; captures_next(&fields, &capture);) {
		if (!capture_is_field(&capture) || !memchr(capture.bytes, 0, capture.size))
			continue;
		field.size = 0;
		buffer_put_string(&field, (const char *)capture.bytes);
		buffer_put_text(&field, REDACTED);
		put_field(captures, SLOT_WORD_FIELD, &field);
	}
	return (struct captures){ captures->bytes, captures->size };
}
