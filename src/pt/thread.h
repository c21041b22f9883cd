// Turns one thread's flow events into calls.
//
// PT tells where the flow goes, and nothing of the stack pointer. So a return is matched by its
// address, and any other way out of a function by the frame that can explain where it lands.
#pragma once

#include "pt/callers.h"
#include "pt/parked.h"

struct pt_thread {
	struct pt_stack stack;
	uint32_t number;
	int32_t tid;
	uint32_t program;
	bool has_new_program; // its user calls are of the program before an exec
	bool is_lost;         // nothing has been decoded since its last gap
	const char *loss;     // the reason for that gap

	uint64_t left_ns, resume_address; // when tracing was last disabled, and where it should go on
	VECTOR(struct pt_frame) before_gap;
	struct pt_parked parked;
	struct pt_callers callers;
	size_t search_depth; // a search for a frame has failed at this depth, and costs less there
};

// The events of one batch that have yet to be taken.
struct pt_events {
	const struct pt_event *next, *end;
	uint64_t base_ns;
	const struct pt_event *searched; // for callers, up to here
};

void pt_thread_deinit(struct pt_thread *thread);

// Takes events up to the first that tells of a task or a loss. False if the calls nest too deeply.
bool pt_thread_take(struct pt_thread *thread, struct pt_events *events);

// Its calls exit as unfinished.
void pt_thread_lose(struct pt_thread *thread, uint64_t time_ns);
