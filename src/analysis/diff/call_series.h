// What a comparison needs of one trace: each function's sums, and its calls in order.
//
// A call's own time is its self time, less any wait for a CPU, and with those callees that do not
// stand alone.
#pragma once

#include "analysis/diff/pairing.h"
#include "analysis/distribution.h"

enum {
	MOST_PICKS = 4096,
};

// One call that stands for a run of them. Two traces with as many calls pick the same ones.
struct pick {
	float own_ns;
	float time_ns;
};

struct call_series {
	uint64_t calls, total_ns, self_ns; // as in a report
	uint64_t open;
	uint64_t own_ns;
	uint64_t callees, syscalls; // that it made, each of which adds the cost of tracing
	uint64_t blocked_ns;        // within `own_ns`
	uint64_t dependent_ns;      // of that, what no timer is known to have ended
	uint64_t unseen_wake_ups;   // after which a wait for a CPU passed for being blocked
	uint32_t blocked_thread;    // where it last did so
	bool has_folded_callees;
	struct distribution durations;

	uint64_t timed;     // calls seen from entry to exit
	uint64_t next_pick; // among those
	unsigned run_bits;  // a run has 2 to this power of them
	VECTOR(struct pick) picks;
};

static inline bool series_has_calls(const struct call_series *series)
{
	return series->calls || series->total_ns;
}

struct thread_load {
	uint64_t running_ns, runnable_ns, blocked_ns;
};

// All zeroes is the empty set.
struct series_set {
	VECTOR(struct call_series) by_pair;
	VECTOR(struct thread_load) by_thread;
	struct thread_load load; // of all threads
	bool uses_states;        // in: whether waits are told from running
};

// Both read a stream in ORDER_BY_THREAD to its end. The second adds the pairs that it lacks.
void series_of_functions(struct series_set *set, struct event_stream *stream,
			 const struct trace *trace, const struct pairing *pairing, enum side side);
void series_of_syscalls(struct series_set *set, struct event_stream *stream,
			struct pairing *pairing, enum side side);

void series_set_deinit(struct series_set *set);
