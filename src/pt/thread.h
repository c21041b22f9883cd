// Turns one thread's flow events into calls.
//
// PT tells where the flow goes, and nothing of the stack pointer. So a return is matched by its
// address, and any other way out of a function by the frame that can explain where it lands.
#pragma once

#include "pt/old_calls.h"
#include "pt/parked.h"

// What all threads share.
struct pt_commons {
	const struct pt_sideband *sideband;
	uint64_t gaps, unlisted_gaps;
	size_t frames; // as each had them after its last turn
};

struct pt_thread {
	struct pt_stack stack;
	struct pt_commons *commons;
	size_t counted_frames;
	uint32_t number;
	uint32_t program;
	size_t stream;        // in which it ran last
	bool has_new_program; // its user calls are of the program before an exec
	bool is_lost;         // nothing has been decoded since its last gap
	bool is_away;         // in code that is not traced
	bool has_coroutines;
	uint64_t left_ns, resume_address; // when it last went away, and where it should go on, or 0
	size_t search_depth; // a search for a frame has failed at this depth, and costs less there

	struct pt_events *events;    // while it takes them
	VECTOR(const char *) causes; // of gaps, that have been told since its flow was last known
	struct pt_old_calls old;
	struct pt_parked parked;
	struct pt_callers callers;
};

void pt_thread_deinit(struct pt_thread *thread);

// Takes events up to the first that tells of a task.
void pt_thread_take(struct pt_thread *thread, struct pt_events *events);
