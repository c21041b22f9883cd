// The durations of a function's calls: their spread, the slowest, and some typical ones.
#pragma once

#include "analysis/distribution.h"
#include "analysis/why/call_walk.h"

enum {
	// They start at 0, 1, 2, 5, 10, 20, 50 ns and so on.
	LATENCY_BANDS = 58,
};

typedef VECTOR(struct whole_call) call_list;

struct call_census {
	uint64_t calls; // without the untimed
	uint64_t unfinished, began_earlier, in_progress, untimed;
	struct distribution complete; // the durations of calls seen from entry to exit
	uint64_t median_ns, p99_ns;   // of those, if there are any
	uint64_t bands[LATENCY_BANDS];
	call_list slowest; // first the slowest
	call_list typical; // complete calls nearest the median; none if there is only one call
};

struct thread_moment {
	uint32_t thread;
	uint64_t time_ns;
};

// Reads the selection once. `most_slowest` is at least 1. With a `moment`, only a call that begins
// or is open then counts among the slowest.
void call_census_init(struct call_census *census, struct trace *trace,
		      const struct selection *selection, const bool *chosen, size_t most_slowest,
		      const struct thread_moment *moment);
void call_census_deinit(struct call_census *census);

// Whether it is slower than the typical calls, or there are none.
bool call_stands_out(const struct call_census *census, const struct whole_call *call);

unsigned latency_band(uint64_t duration_ns);
uint64_t latency_band_start(unsigned band);
