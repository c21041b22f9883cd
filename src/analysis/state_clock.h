// Follows one thread's scheduling state, and measures its time without the stalls.
#pragma once

#include <string.h>

#include "trace/reader.h"

// All zeroes is a thread at its start.
struct state_clock {
	uint64_t now_ns; // ahead of the events during a stall
	uint8_t state;   // an enum sched_state
};

// If not, a thread seems to run all the time, and readers must not say that it did.
static inline bool trace_knows_states(const struct trace *trace)
{
	return trace->totals.sched_changes ||
	       (trace->header.sources && strstr(trace->header.sources, "sched"));
}

// Returns how much of the time up to `time_ns` is new and is the program's own.
static inline uint64_t state_clock_advance(struct state_clock *clock, uint64_t time_ns)
{
	if (time_ns <= clock->now_ns)
		return 0;

	uint64_t elapsed_ns = time_ns - clock->now_ns;

	clock->now_ns = time_ns;
	return elapsed_ns;
}

// The clock must have been advanced to the event.
static inline void state_clock_take(struct state_clock *clock, const struct event *event)
{
	if (event->type == EVENT_SCHED)
		clock->state = event->sched->state;
	else if (event->type == EVENT_GAP)
		clock->state = SCHED_RUNNING;
	else if (event->type == EVENT_STALL)
		state_clock_advance(clock, event->time_ns + event->duration_ns);
}
