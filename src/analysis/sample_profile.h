// Sums one counter's samples by function, or by caller and callee.
#pragma once

#include "base/map.h"
#include "trace/stream.h"

struct sample_sum {
	uint64_t samples, period;
};

struct sample_row {
	uint32_t function;
	uint32_t caller; // among edges; otherwise, or for an outermost frame, NO_SAMPLED_CALLER
	// Where it is the innermost frame, and where it is any. Recursion counts once.
	struct sample_sum self, total;
	uint64_t last_sample; // in `total`, counting from 1
};

#define NO_SAMPLED_CALLER UINT32_MAX

// All zeroes is the empty profile by function. For edges, set one of the first two.
struct sample_profile {
	const bool *callers, *callees; // by function: the edges from these, or to these
	VECTOR(struct sample_row) rows;
	struct map row_of_key;
	struct sample_sum all;
	uint64_t truncated_stacks;
};

void profile_samples(struct sample_profile *profile, struct event_stream *stream);
void sample_profile_deinit(struct sample_profile *profile);
