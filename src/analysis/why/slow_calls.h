// Explains a function's slowest calls. One reading of the trace picks them and some typical calls,
// and a second times the paths beneath those.
#pragma once

#include "analysis/why/call_census.h"
#include "analysis/why/excess.h"
#include "analysis/why/stall_overlap.h"

enum {
	MOST_KEPT_MARKS = 32,
};

struct kept_mark {
	uint64_t time_ns;
	struct mark mark; // it owns the text
};

struct slow_call {
	const struct whole_call *call;
	struct path_tree tree;
	cause_list causes;              // none if it was hardly slower than the median
	bool has_gap;                   // the trace lost events while it ran
	span_list waits;                // when it was blocked, perhaps on another thread
	uint64_t others_stalled_ns;     // within those
	VECTOR(struct kept_mark) marks; // the first of the `mark_count` made inside it
	uint64_t mark_count;
};

struct slow_calls {
	struct call_census census;
	struct path_tree typical;
	VECTOR(struct slow_call) slowest; // as in the census
};

// `chosen` has a flag for each function. `most` is at least 1.
void slow_calls_init(struct slow_calls *calls, struct trace *trace,
		     const struct selection *selection, const bool *chosen, size_t most);
// The same for the call that begins or is open at a moment, if there is one, however fast it is.
void slow_calls_init_at(struct slow_calls *calls, struct trace *trace,
			const struct selection *selection, const bool *chosen,
			struct thread_moment moment);
void slow_calls_deinit(struct slow_calls *calls);

// What ended the longest of the cause's blocks, or NULL if that is not known.
const struct wake_up *cause_wake_up(const struct slow_call *slow, const struct cause *cause);

// A partial function among those that the cause names beneath the call's own, or NULL.
const struct trace_function *cause_partial_function(const struct slow_call *slow,
						    const struct cause *cause,
						    const struct trace *trace,
						    struct time_window window);

bool slow_calls_overflowed(const struct slow_calls *calls);

struct why_answer {
	const char *pattern;
	struct trace *trace;
	const struct selection *selection;
	const struct slow_calls *calls;
	const struct trace_function *partial; // one of those asked about, or NULL
};

// NULL if it is not known.
static inline const char *waker_thread_name(const struct trace *trace,
					    const struct sched_change *change)
{
	return change->waker_thread == NO_THREAD ? change->waker_name
						 : trace->threads.items[change->waker_thread].name;
}
