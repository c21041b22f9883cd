#include "syscalls/describe.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "syscalls/argument.h"
#include "syscalls/error_number.h"
#include "syscalls/fields.h"
#include "syscalls/pointee.h"
#include "syscalls/put.h"
#include "syscalls/scalar.h"

struct syscall_name syscall_name(const struct syscall *call)
{
	const struct signature *signature = signature_find(call->abi, call->number);
	struct syscall_name name = { 0 };

	if (signature)
		memcpy(name.text, signature->name, strnlen(signature->name, sizeof(name.text) - 1));
	else
		snprintf(name.text, sizeof(name.text), "%ssyscall_%u",
			 call->abi == ABI_ARM ? "arm32_" : "", call->number);
	return name;
}

static void put_value(struct buffer *out, const struct call_view *view,
		      const struct argument *argument)
{
	if (argument->is_pointer)
		put_pointee(out, view, argument);
	else
		put_scalar(out, argument->type, view->abi, argument->value);
}

static void put_path(struct buffer *out, const struct capture *path)
{
	if (!path)
		return;
	put_char(out, '<');
	put_escaped(out, path->bytes, path->size, '>');
	put_word(out, path->state == CAPTURE_TRUNCATED ? ">..." : ">");
}

static void put_arguments(struct buffer *out, const struct call_view *view)
{
	size_t start = out->size;
	struct argument argument;

	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++) {
		if (!call_view_argument(view, i, &argument))
			continue;
		put_separator(out, start, ", ");
		put_word(out, argument.parameter->name);
		put_word(out, ": ");
		put_value(out, view, &argument);
		put_path(out, argument.path);
	}
}

void syscall_put_call(struct buffer *out, const struct syscall *call)
{
	struct call_view view;

	call_view_init(&view, call);
	if (view.signature->name)
		put_word(out, view.signature->name);
	else
		put_word(out, syscall_name(call).text);
	put_char(out, '(');
	if (view.has_fields)
		fields_put(out, call->captures);
	else
		put_arguments(out, &view);
	put_char(out, ')');
}

void syscall_put_result(struct buffer *out, const struct syscall *call)
{
	struct call_view view;

	if (call->flags & SYSCALL_NO_RESULT) {
		put_char(out, '?');
		return;
	}
	if (syscall_failed(call)) {
		put_word(out, "-1 ");
		put_error_number(out, -call->result);
		return;
	}
	call_view_init(&view, call);

	struct argument result = call_view_result(&view);

	put_value(out, &view, &result);
	put_path(out, result.path);
}

static bool is_text(const struct type *type)
{
	return type->form == FORM_STRING || type->form == FORM_TEXT || type->form == FORM_DATA ||
	       type->form == FORM_VECTOR;
}

static bool is_number(const struct argument *argument, const struct buffer *text)
{
	// A directory is a number unless it is CWD.
	return !argument->is_pointer && argument->type->form <= FORM_DIRECTORY &&
	       text->bytes[0] != 'C';
}

// The description may point into `scratch`.
static struct described_argument describe(struct buffer *scratch, const struct call_view *view,
					  const struct argument *argument)
{
	const struct capture *capture = argument_capture(argument);
	struct described_argument described = {
		.name = argument->parameter->name,
		.state = capture ? capture->state : CAPTURE_WHOLE,
	};

	if (capture && capture->state != CAPTURE_UNREADABLE && is_text(argument->type)) {
		described.form = ARGUMENT_TEXT;
		described.text = (const char *)capture->bytes;
		described.size = capture->size;
		return described;
	}
	scratch->size = 0;
	put_value(scratch, view, argument);
	described.form = is_number(argument, scratch) ? ARGUMENT_NUMBER : ARGUMENT_WORDS;
	described.size = scratch->size;
	if (argument->path) {
		buffer_put(scratch, argument->path->bytes, argument->path->size);
		put_char(scratch, '\0');
		described.path = (const char *)scratch->bytes + described.size;
	}
	described.text = (const char *)scratch->bytes;
	return described;
}

void syscall_visit_arguments(const struct syscall *call, argument_visitor *visit, void *context)
{
	CLEANUP(buffer_deinit) struct buffer scratch = { 0 };
	struct call_view view;
	struct argument argument;

	call_view_init(&view, call);
	if (view.has_fields) {
		fields_visit(call->captures, visit, context);
		return;
	}
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++) {
		if (!call_view_argument(&view, i, &argument))
			continue;

		struct described_argument described = describe(&scratch, &view, &argument);

		visit(context, &described);
	}
}
