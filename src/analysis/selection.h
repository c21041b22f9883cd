// The part of a trace that the options common to all readers choose.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "trace/stream.h"

// Types of event that no trace holds, and that appear only where a selection asks for them.
enum {
	// Callees of the innermost open call, which took `duration_ns` in all, were filtered out.
	// It lets self time stay true.
	EVENT_HIDDEN = 128,
	// An entry and its exit, with nothing between: the exit, with the entry's time,
	// `resumed` and values too.
	EVENT_LEAF,
	// The thread was off the CPU for `duration_ns` in all, stalls aside, before its next event.
	EVENT_OFF_CPU,
};

struct off_cpu {
	struct sched_change wake_up; // that ended the longest blocked state; its name is below
	char waker_name[64];
	uint64_t blocked_ns, runnable_ns;
	uint64_t spells;
	bool in_syscall; // that of the event right before, whose time it has
};

static inline const struct off_cpu *event_off_cpu(const struct event *event)
{
	return (const struct off_cpu *)event->sched;
}

#define ALL_COUNTERS UINT32_MAX

struct selection {
	struct time_window window;
	VECTOR(int32_t) tids;          // none means all
	VECTOR(const char *) included; // GLOB[@MODULE]: these functions and all beneath them
	VECTOR(const char *) excluded; // not these, nor anything beneath them
	uint32_t max_depth;            // levels kept; 0 means all
	uint64_t least_ns;
	uint32_t counter_from_one; // whose samples are kept; 0 means all
	bool wall_clock;
	bool nest_in_syscalls;    // set `in_syscall`
	bool mark_hidden;         // add EVENT_HIDDEN events
	bool fold_leaves;         // make EVENT_LEAF events
	bool sum_off_cpu;         // make EVENT_OFF_CPU events in place of EVENT_SCHED
	bool wants_only_accesses; // other events, and depths, may be left out

	// These two may be NULL, and are not owned. Only streams heed them.
	const bool *threads; // a flag for each: whether it may be chosen
	// Once it gives up, the stream ends at once, even with calls open.
	struct progress_watcher *watcher;
};

// The number of the one that it keeps, or ALL_COUNTERS.
static inline uint32_t selection_counter(const struct selection *selection)
{
	return selection->counter_from_one - 1;
}

void selection_init(struct selection *selection);
void selection_deinit(struct selection *selection);

// False if it chooses every event.
bool selection_narrows(const struct selection *selection);

// Whether -F, -N, -D or -t leaves anything out.
bool selection_filters_calls(const struct selection *selection);

bool selection_has_thread(const struct selection *selection, const struct trace_thread *thread);

// Gives a notice for each pattern, thread id or window that chooses nothing in `trace`.
void selection_check(const struct selection *selection, struct trace *trace);

enum event_order {
	ORDER_BY_THREAD, // one thread after another, which is faster and needs less memory
	ORDER_BY_TIME,
};

// The chosen events, still bracketed, with `depth` counted among the calls that remain. The chosen
// threads' gaps, stalls, changes of state and process events pass every filter on calls. System
// calls and custom events are filtered as calls with no callees, but never become EVENT_HIDDEN.
// Kernel calls are chosen by themselves, though their system call counts as a level above them.
// Marks are filtered like system calls, except that for `least_ns` a mark lasts as long as the call
// that made it. A sample is chosen by its own stack, which loses the frames outside an included one
// and hides those that are too deep. An excluded frame drops the sample, or with `mark_hidden` is
// hidden too, with all beneath it. An access or a sampled branch is filtered like a system call,
// and also by its own function, which need not have been traced. Any `least_ns` drops all samples.
// A `progress_label` other than NULL shows progress on a terminal.
struct event_stream *selection_stream_create(struct trace *trace, const struct selection *selection,
					     enum event_order order, const char *progress_label);

// The same of one thread alone, whichever the selection chooses.
struct event_stream *selection_thread_stream_create(struct trace *trace,
						    const struct selection *selection,
						    uint32_t thread);

// The chosen window, which in a cut ends no later than the cut's own did.
struct time_window selection_window(const struct selection *selection, const struct trace *trace);

// What to add to an event's time before showing it.
uint64_t selection_time_origin(const struct selection *selection, const struct trace *trace);
