// Finds the chunk in which an open call ends, from the stacks with which the chunks open.
//
// Only those stacks are read, and a checksum covers a whole chunk, so the answer is a hint. Whoever
// goes on from there reads that chunk, and must find the call on its stack.
#pragma once

#include "trace/file/call_chunk.h"

// All zeroes but for the first two is ready.
struct leap_search {
	struct trace *trace;
	const struct chunk_run *run;
	uint64_t idle_until_ns;
	const struct chunk *listed_chunk;
	struct listed_calls listed;
};

void leap_search_deinit(struct leap_search *search);

// The call at `level` is open at `now_ns`. Returns a later time, before `end_ns`, at which it still
// is, or 0 if that would save little.
uint64_t leap_search_find(struct leap_search *search, uint32_t level, uint64_t now_ns,
			  uint64_t end_ns);
