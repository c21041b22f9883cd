// What changed between two traces, and what is only noise. docs/diff.md has the method.
#pragma once

#include "analysis/diff/call_series.h"
#include "analysis/selection.h"

enum verdict {
	VERDICT_SAME, // within noise
	VERDICT_SLOWER,
	VERDICT_SLOWER_TAIL,
	VERDICT_MORE_CALLS,
	VERDICT_FASTER,
	VERDICT_FASTER_TAIL,
	VERDICT_FEWER_CALLS,
	VERDICT_NEW,
	VERDICT_GONE,
	VERDICT_NOT_COMPARED, // its pair has an obstacle, or too little was read
};

struct change {
	const struct pair *pair;
	struct call_series *series[SIDES];
	enum verdict verdict;
	bool is_measured; // it has the next two
	double growth;    // of what the verdict names: 0.2 is a fifth more
	double noise;     // the growth, in the same direction, that would still be noise
	double impact_ns; // the time that it adds to the run; 0 within noise
	bool is_notable;  // beyond noise, and large enough to matter to the run
	bool has_few_calls;
};

struct comparison_options {
	bool by_syscall;
	bool is_steady; // the machine ran at one speed, so it excuses nothing
	const char *progress_label;
};

// All zeroes is the empty comparison. It points into the traces.
struct comparison {
	struct pairing pairing;
	struct series_set sets[SIDES];
	VECTOR(struct change) changes; // the notable first, each part by its weight
	uint64_t own_ns[SIDES];        // of all rows
	size_t compared;               // rows that have calls in both traces
	size_t witnesses;              // rows that were measured well enough for the next
	double common_growth;          // their median
	size_t excused;                // rows that would be slower, but for what others did
	bool is_whole; // all of both runs was read, so counts and sums can be judged
	bool sources_differ;
};

void compare_traces(struct comparison *comparison, struct trace *const traces[SIDES],
		    const struct selection *selection, struct comparison_options options);
void comparison_deinit(struct comparison *comparison);

static inline bool verdict_is_regression(enum verdict verdict)
{
	return verdict >= VERDICT_SLOWER && verdict <= VERDICT_MORE_CALLS;
}

const char *verdict_name(enum verdict verdict);
