#include "export/ctf/syscall_records.h"

#include "base/memory.h"
#include "syscalls/argument.h"

struct argument_walk {
	const struct call_view *view;
	unsigned next;
	struct ctf_record *entry, *exit;
};

// LTTng names a call after the kernel's function.
static const char *lttng_name(const struct syscall *call)
{
	static const char *const renamed[][2] = {
		{ "stat", "newstat" },   { "fstat", "newfstat" }, { "lstat", "newlstat" },
		{ "uname", "newuname" }, { "umount2", "umount" }, { "sendfile", "sendfile64" },
	};
	const struct signature *signature = signature_find(call->abi, call->number);

	if (!signature)
		return "unknown";
	for (size_t i = 0; !abi_is_32_bit(call->abi) && i < ARRAY_LENGTH(renamed); i++)
		if (*signature->name == *renamed[i][0] && !strcmp(signature->name, renamed[i][0]))
			return renamed[i][1];
	return signature->name;
}

static void name_exit(const struct syscall *call, struct ctf_record *exit)
{
	ctf_record_name(exit, abi_is_32_bit(call->abi) ? "compat_syscall_exit_" : "syscall_exit_",
			lttng_name(call));
}

static void put_register(struct ctf_record *record, unsigned abi, const struct argument *argument)
{
	const char *name = argument->parameter->name;

	if (argument->is_pointer) {
		ctf_put_number(record, name, CTF_HEX, argument->value);
		return;
	}

	unsigned spare_bits = 64 - 8 * argument->type->sizes[abi];
	uint64_t high = argument->value << spare_bits;

	switch (argument->type->form) {
	case FORM_HEX:
	case FORM_ADDRESS:
	case FORM_FLAGS:
	case FORM_SIGNAL_SET:
		ctf_put_number(record, name, CTF_HEX, high >> spare_bits);
		break;
	case FORM_UNSIGNED:
	case FORM_MODE:
		ctf_put_number(record, name, CTF_UNSIGNED, high >> spare_bits);
		break;
	default:
		ctf_put_number(record, name, CTF_SIGNED, (uint64_t)((int64_t)high >> spare_bits));
	}
}

static void put_path(struct ctf_record *record, const char *name, const struct capture *path)
{
	if (!path)
		return;
	ctf_put_note(record, name, "_path", (const char *)path->bytes, path->size);
	if (path->state == CAPTURE_TRUNCATED)
		ctf_put_note(record, name, "_path_mark", "truncated", strlen("truncated"));
}

// As in LTTng, a string stands in for its pointer, and what the call fills in is at the exit too.
static void put_argument(void *context, const struct described_argument *described)
{
	struct argument_walk *walk = context;
	struct argument argument;

	// Only the arguments that the view has are visited.
	while (!call_view_argument(walk->view, walk->next++, &argument))
		;

	const struct capture *capture = argument_capture(&argument);
	struct ctf_record *record =
		capture && capture == argument.output ? walk->exit : walk->entry;
	bool has_text = capture && capture->state != CAPTURE_UNREADABLE;
	bool is_string = has_text && record == walk->entry && argument.type->form == FORM_STRING;

	if (!is_string)
		put_register(walk->entry, walk->view->abi, &argument);
	if (argument.is_pointer && argument.parameter->direction & POINTS_OUT)
		put_register(walk->exit, walk->view->abi, &argument);
	if (has_text)
		ctf_put_note(record, described->name, is_string ? "" : "_text", described->text,
			     described->size);
	ctf_put_capture_mark(record, described->name, described->state);
	put_path(walk->entry, described->name, argument.path);
}

void ctf_syscall_records(const struct syscall *call, bool resumed, struct ctf_record *entry,
			 struct ctf_record *exit)
{
	const char *error = syscall_failed(call) ? error_number_name((int)-call->result) : NULL;
	struct call_view view;

	call_view_init(&view, call);

	bool is_unknown = view.signature == &raw_signature;

	if (is_unknown) {
		ctf_put_number(entry, "id", CTF_INT, call->number);
		if (!view.has_fields)
			ctf_put_registers(entry, "args", call->arguments);
		ctf_put_number(exit, "id", CTF_INT, call->number);
	}
	ctf_put_number(exit, "ret", CTF_SIGNED, (uint64_t)call->result);
	if (is_unknown && !view.has_fields)
		ctf_put_registers(exit, "args", call->arguments);
	if (view.has_fields)
		syscall_visit_arguments(call, ctf_put_user_field, entry);
	else if (!is_unknown)
		syscall_visit_arguments(call, put_argument,
					&(struct argument_walk){ &view, 0, entry, exit });
	if (error)
		ctf_put_text(exit, "ret_error", error);
	put_path(exit, "ret", call_view_result(&view).path);
	if (resumed || call->flags & SYSCALL_BEGAN_EARLIER)
		ctf_put_number(entry, "weft_resumed", CTF_FLAG, true);
	ctf_record_name(entry,
			abi_is_32_bit(call->abi) ? "compat_syscall_entry_" : "syscall_entry_",
			lttng_name(call));
	name_exit(call, exit);
}

bool ctf_syscall_clones(const struct syscall *call)
{
	const struct signature *signature = signature_find(call->abi, call->number);

	return signature && signature->classes & CLASS_PROCESS &&
	       (strstr(signature->name, "clone") || strstr(signature->name, "fork"));
}

void ctf_syscall_child_exit(const struct syscall *call, struct ctf_record *exit)
{
	ctf_put_number(exit, "ret", CTF_SIGNED, 0);
	ctf_put_number(exit, "weft_inferred", CTF_FLAG, true);
	name_exit(call, exit);
}
