// Counts and times calls: by function, or by the edge from caller to callee.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/distribution.h"
#include "analysis/wait_tracker.h"
#include "base/vector.h"
#include "trace/stream.h"

#define NO_FUNCTION UINT32_MAX

struct tally {
	uint64_t total_ns; // recursion counted once
	uint64_t self_ns;
	uint64_t open;                 // calls on the stack now
	struct distribution durations; // of whole calls, taken at their last exit
	uint64_t untimed;              // calls of an entry-only function
	uint64_t cut_short;            // unfinished exits
	uint64_t switches, resumptions;
	uint64_t in_progress;       // among the resumptions
	uint64_t unmeasured;        // last exits of calls in progress
	struct waits waits;         // within `total_ns`
	uint64_t errors;            // among a kernel function's results
	const struct field *result; // NULL if it cannot be an error
	uint32_t function;
	uint32_t caller; // of an edge; NO_FUNCTION at the top of a stack
};

// All zeroes is the empty profile. It holds a tally only for what was on some stack.
struct profile {
	VECTOR(struct tally) tallies;
	const struct trace *trace; // if it is set beforehand, errors are counted
};

// Both read a stream in ORDER_BY_THREAD to its end. Self time is true to the program if the stream
// marks what it hides.
void profile_functions(struct profile *profile, struct event_stream *stream, size_t function_count);

// Tallies the calls from one of `callers` to one of `callees`. These are flags by function, and
// NULL stands for any.
void profile_edges(struct profile *profile, struct event_stream *stream, const bool *callers,
		   const bool *callees);

void profile_deinit(struct profile *profile);

uint64_t tally_calls(const struct tally *tally);
uint64_t tally_running_ns(const struct tally *tally);
bool tally_is_timed(const struct tally *tally);

// Calls whose end was not seen: cut short, or switched away from and never resumed.
uint64_t tally_unfinished(const struct tally *tally);
