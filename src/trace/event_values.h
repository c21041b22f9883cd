// What a call's event points to: its values and, for a kernel function, its place after them.
#pragma once

#include "trace/event.h"
#include "trace/packed_values.h"

// Of the entry or exit of a kernel function. A resumed call's is unknown, and so is all zeroes.
struct kernel_place event_kernel_place(const struct event *event);

// A kernel function has a signature for its result's sake, even if no arguments were asked for.
static inline bool shows_arguments(const struct signature *signature, const struct event *entry)
{
	return signature && signature->count > (entry->in_kernel ? FIRST_ARGUMENT_FIELD : 0) &&
	       !entry->resumed;
}

// Returns a copy of all that the event points to, which the caller frees. It has the values of
// `low` too, as in `values_join`.
struct packed_values *event_copy_values(const struct event *event, const struct packed_values *low);
