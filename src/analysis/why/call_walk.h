// Finds the outermost calls of some functions, and joins the parts of a coroutine's call.
#pragma once

#include "analysis/selection.h"

struct whole_call {
	uint64_t serial; // the same in every walk of one selection
	uint64_t number; // from 1, in order of entry; 0 if the entry was not seen
	uint64_t start_ns, end_ns;
	uint64_t duration_ns; // of what was seen, without stalls and suspensions
	uint32_t thread;      // on which it began
	uint32_t function;
	uint32_t level; // calls open around it; of a probed kernel call, only such calls
	bool in_kernel, in_progress, unfinished, untimed;
};

// Each function may be NULL.
struct call_visitor {
	// The call begins or comes back with `entry`, its thread in `state`. Returns a follower for
	// `take`, or NULL.
	void *(*follow)(struct call_visitor *visitor, const struct whole_call *call,
			const struct event *entry, enum sched_state state);
	// Each later event of that thread, up to the exit that matches the entry.
	void (*take)(void *follower, const struct event *event);
	void (*unfollow)(void *follower);

	void (*end)(struct call_visitor *visitor, const struct whole_call *call);
	bool satisfied;        // ends the walk early; to be set only while nothing is followed
	uint64_t nested_calls; // counted by the walk: chosen calls inside those that it visits
};

// `chosen` has a flag for each function.
void walk_calls(struct trace *trace, const struct selection *selection, const bool *chosen,
		struct call_visitor *visitor, const char *progress_label);

static inline bool call_is_complete(const struct whole_call *call)
{
	return call->number && !call->unfinished;
}
