// One thread's open calls. What is pushed and popped here is written to the trace.
#pragma once

#include "base/vector.h"
#include "code/catalog.h"
#include "pt/flow_event.h"
#include "trace/write/call_encoder.h"

enum pt_frame_kind {
	PT_FRAME_CALL,
	// These are no calls. They keep the address at which the code beneath them goes on.
	PT_FRAME_TRAP,
	PT_FRAME_SIGNAL,
	PT_FRAME_COROUTINE,
};

struct pt_frame {
	uint64_t return_address;    // or 0 if it is unknown
	struct pt_routine *routine; // NULL for what the trace does not show
	uint64_t jump_address;      // to which setjmp last returned in it, or 0
	uint8_t kind;
	bool is_kernel;
};

struct pt_stack {
	VECTOR(struct pt_frame) frames; // the outermost first
	VECTOR(struct open_call) shown; // those with a routine
	uint64_t time_ns;               // of the next event; it never goes back
	uint64_t calls;
	struct call_encoder *encoder;
	struct code_catalog *catalog;
};

// The stack must not move afterwards.
void pt_stack_init(struct pt_stack *stack, struct trace_writer *writer,
		   struct code_catalog *catalog, uint32_t thread);
void pt_stack_deinit(struct pt_stack *stack);

// NULL if it is empty.
static inline struct pt_frame *pt_stack_top(struct pt_stack *stack)
{
	return stack->frames.count ? VECTOR_LAST(&stack->frames) : NULL;
}

static inline struct pt_routine *pt_shown_routine(const struct pt_block *block)
{
	return block->routine->is_hidden || block->routine->is_orphan ? NULL : block->routine;
}

void pt_stack_write_entry(struct pt_stack *stack, struct pt_routine *routine);

// A new call. It is inline since copying a frame that was just built stalls the CPU.
static inline void pt_stack_enter(struct pt_stack *stack, struct pt_frame frame)
{
	VECTOR_PUSH(&stack->frames, frame);
	if (frame.routine)
		pt_stack_write_entry(stack, frame.routine);
}

// A call that began earlier. It has run for `earlier_ns`, or 0 if that is unknown.
void pt_stack_resume(struct pt_stack *stack, struct pt_frame frame, uint64_t earlier_ns);

struct pt_frame pt_stack_pop(struct pt_stack *stack, enum exit_how how);
void pt_stack_pop_to(struct pt_stack *stack, size_t depth, enum exit_how how);

// Takes calls and the returns that match them, which are nearly all events, and returns the first
// that it leaves. `base_ns` is added to their times.
const struct pt_event *pt_stack_take_plain(struct pt_stack *stack, const struct pt_event *event,
					   const struct pt_event *end, uint64_t base_ns);
