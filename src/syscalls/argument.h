// Pairs a system call's registers with their types and captures.
#pragma once

#include "syscalls/table.h"

// A call with its captures sorted by slot.
struct call_view {
	const struct syscall *call;
	const struct signature *signature; // never NULL
	unsigned abi;                      // always valid
	bool has_fields;
	uint32_t filled_slots;
	struct capture slots[SLOT_PEER + 1];
};

struct argument {
	const struct parameter *parameter;
	const struct type *type; // never a variant
	uint64_t value;
	bool is_pointer;
	const struct capture *input, *output, *path; // each may be NULL
};

void call_view_init(struct call_view *view, const struct syscall *call);

// False if the call has no such argument, or one that means nothing this time.
bool call_view_argument(const struct call_view *view, unsigned index, struct argument *argument);
struct argument call_view_result(const struct call_view *view);

static inline const struct capture *call_view_slot(const struct call_view *view, unsigned slot)
{
	return view->filled_slots >> slot & 1 ? &view->slots[slot] : NULL;
}

// The latest of a pointer's captures that has any bytes, or else one that has none, or NULL.
static inline const struct capture *argument_capture(const struct argument *argument)
{
	const struct capture *output = argument->output;

	return output && (output->state != CAPTURE_UNREADABLE || !argument->input)
		       ? output
		       : argument->input;
}
