// Writes one thread's calls, or its kernel calls, from the events that a reader gave.
#pragma once

#include "cut/catalog_copy.h"
#include "trace/write/call_encoder.h"

// It must not move once it has taken an event.
struct call_copy {
	struct catalog_copy *catalog;
	uint32_t thread; // in the cut
	bool is_kernel;
	// The rest starts as zeroes.
	struct call_encoder *encoder;
	VECTOR(struct open_call) stack;
	struct buffer values;
};

// Takes an entry, an exit or a stall, and perhaps more of them that follow it before `end`. Returns
// the first event that it has not taken.
const struct event *call_copy_take(struct call_copy *copy, const struct event *event,
				   const struct event *end);

// Writes what is pending.
void call_copy_deinit(struct call_copy *copy);
