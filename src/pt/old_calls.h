// The calls that were open before a thread's gaps.
//
// After a gap, the returns that follow prove the innermost calls. The outer ones may not return for
// a long time, so they are taken from here. That is a guess, and is made only from a call that has
// lasted so much longer than the gaps that it is unlikely to have ended in one.
#pragma once

#include "pt/callers.h"

struct pt_old_call {
	struct pt_frame frame;
	uint64_t age_ns;   // for how long it has been seen open
	uint64_t doubt_ns; // the longest gap since its caller was last shown
	bool is_bottom;    // its caller is unknown, and what lies beneath it is older
};

struct pt_old_calls {
	VECTOR(struct pt_old_call) calls; // the outermost first
	size_t first, count;              // those that were resumed, at `resumed_ns`
	uint64_t resumed_ns;
	uint64_t lost_ns, found_ns; // of the last gap
};

void pt_old_calls_begin_gap(struct pt_old_calls *old, const struct pt_stack *stack);
void pt_old_calls_end_gap(struct pt_old_calls *old, uint64_t time_ns);

// Resumes on an empty stack those that lie beneath the outermost of `callers`, which gets its
// return address.
void pt_old_calls_resume(struct pt_old_calls *old, struct pt_stack *stack,
			 struct pt_callers *callers);

static inline void pt_old_calls_forget(struct pt_old_calls *old)
{
	old->calls.count = old->count = 0;
}
