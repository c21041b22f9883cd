// Finds the calls that are open at some event, by the returns that follow it.
#pragma once

#include "pt/call_stack.h"

// The events of one batch that have yet to be taken.
struct pt_events {
	const struct pt_event *next, *end;
	uint64_t base_ns;
	struct pt_task task;             // whose turn it is
	const char *loss;                // why the stream's flow is lost, or NULL
	const struct pt_event *searched; // for callers, up to here

	// The earliest time at which the task may run in another stream.
	uint64_t (*horizon)(void *context, struct pt_task task);
	void *context;
};

struct pt_callers {
	VECTOR(struct pt_frame) frames; // the innermost first; the last has no return address
	uint64_t until_ns;              // when the search ended
	VECTOR(uint64_t) pending;
	bool is_in_retpoline; // the last frame
	uint64_t horizon_ns;  // or 0 until it is needed
};

void pt_callers_deinit(struct pt_callers *callers);

// `here` is the event that leads to the innermost. There is always that one.
void pt_callers_find(struct pt_callers *callers, struct pt_events *events,
		     const struct pt_event *here);

// Leaves out those that lie beneath `base`, a frame that is no call.
void pt_callers_cut(struct pt_callers *callers, const struct pt_frame *base);

// The outermost first, and `stride` bytes apart.
struct pt_frames {
	const struct pt_frame *first;
	size_t count, stride;
};

static inline struct pt_frames pt_stack_frames(const struct pt_stack *stack)
{
	return (struct pt_frames){ stack->frames.items, stack->frames.count,
				   sizeof(struct pt_frame) };
}

// The innermost of the callers and of the frames that are the same call.
struct pt_agreement {
	size_t caller, frame;
};

// Whether nothing from there outwards differs, and something agrees.
bool pt_callers_agree(const struct pt_callers *callers, struct pt_frames frames,
		      struct pt_agreement agreement);

// Finds the innermost place of which that is true.
bool pt_callers_align(const struct pt_callers *callers, struct pt_frames frames,
		      struct pt_agreement *agreement);
