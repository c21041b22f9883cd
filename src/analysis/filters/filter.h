// Streams that thin out one thread's events. Each takes over its source.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "trace/stream.h"

// Filters treat these as calls whose only callees are the kernel's.
static inline bool is_kernel_leaf(const struct event *event)
{
	return event->type == EVENT_SYSCALL || event->type == EVENT_CUSTOM;
}

// Sets `in_syscall` on a system call's kernel calls, and on the events inside those. A later filter
// that drops the system call clears it again.
struct event_stream *syscall_nesting_filter_create(struct event_stream *source);

struct subtree_rules {
	const bool *included; // by function; NULL includes all
	const bool *excluded; // by function
	const struct trace_site *sites;
	uint32_t max_depth;
	bool mark_hidden;
};

// Keeps the included calls and all beneath them, down to `max_depth` levels, except excluded calls
// and all beneath those. `rules` must outlive the stream.
struct event_stream *subtree_filter_create(struct event_stream *source,
					   const struct subtree_rules *rules);

// Keeps the samples of `counter`, and applies `rules` to each one's stack as if its frames were
// calls. `rules` may be NULL, and must outlive the stream.
struct event_stream *sample_filter_create(struct event_stream *source, uint32_t counter,
					  const struct subtree_rules *rules);

// Keeps the calls that last `least_ns` or more, and their callers.
struct event_stream *duration_filter_create(struct event_stream *source, uint64_t least_ns,
					    bool mark_hidden);

// Calls that the window cuts off at `to_ns` need only have run for `least_ns` by then.
void duration_filter_set_end(struct event_stream *stream, uint64_t to_ns, uint64_t least_ns);

// What a sum outside any system call needs, to be kept.
struct off_cpu_rules {
	uint64_t least_ns;
	bool only_in_calls;
	uint64_t end_ns; // of the thread's last state
};

// Turns changes of state into EVENT_OFF_CPU events.
struct event_stream *off_cpu_filter_create(struct event_stream *source, struct off_cpu_rules rules);

// Turns each entry that its exit follows at once into one EVENT_LEAF.
struct event_stream *leaf_filter_create(struct event_stream *source);
