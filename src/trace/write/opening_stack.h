// Lists the calls that are open where a chunk begins, so that reading can start there.
//
// A checkpoint lists them all. Any other chunk keeps the outer frames of the previous chunk's
// opening stack and lists the rest. A checkpoint is taken as soon as it costs no more than the
// chain since the last one, so writing stays linear and a seek costs about twice the depth.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "trace/file/chunk.h"
#include "trace/write/call_encoder.h"

struct stall_mark {
	uint64_t end_ns;
	uint64_t stalled_ns; // the thread's total until then
};

// A call whose start is unknown. It may have ended since.
struct progress_mark {
	size_t level;
	uint64_t start_ns;
};

struct opening_stack {
	struct call_stack_view view;
	struct buffer section;
	bool always_whole;   // as the previous chunk may be dropped
	uint64_t chain_cost; // in frames
	VECTOR(struct stall_mark) stalls;
	VECTOR(struct progress_mark) in_progress; // outermost first
};

void opening_stack_deinit(struct opening_stack *stack);
void opening_stack_add_stall(struct opening_stack *stack, uint64_t end_ns, uint64_t duration_ns);

// For the call that is about to be resumed.
void opening_stack_add_in_progress(struct opening_stack *stack, uint64_t start_ns);

// Fills `section` for the chunk after `previous`, and returns how many frames that chunk keeps.
uint32_t opening_stack_list(struct opening_stack *stack, const struct chunk_header *previous);
