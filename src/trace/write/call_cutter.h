// Cuts one thread's held chunks of calls down to a stretch of time.
// Calls that are open at its start are resumed with the time that they had run, and those open at
// its end are unfinished. Only the chunks at the two edges are decoded.
#pragma once

#include "trace/write/chunk_output.h"
#include "trace/write/held_chunk.h"

// What the cutters of all threads share.
struct call_cut {
	uint64_t from_ns, to_ns; // both are included
	struct chunk_output *output;
	struct chunk_unpacker *unpacker;
	// The chunk being made.
	struct chunk_header header;
	struct buffer stack, ops, deltas, long_deltas, extras;
};

struct cut_frame {
	uint64_t function, start_ns, earlier_ns;
	uint64_t stalled_ns; // the thread's total at its start
	bool in_progress;
};

// All zeroes is ready for use.
struct call_cutter {
	VECTOR(struct cut_frame) frames;
	uint64_t stalled_ns; // the thread's total
	uint32_t functions;
	uint16_t kind; // of its chunks
	bool has_begun, has_ended;

	// Of what was written.
	uint32_t depth;
	uint64_t position, time_ns;
};

// Is asked of each of a thread's chunks, in order. Each lists its whole opening stack, and the last
// may have no events.
bool call_cutter_wants(struct call_cutter *cutter, const struct call_cut *cut,
		       const struct chunk_header *header);

// Takes a chunk that it wants. `thread` is its number in the output.
void call_cutter_add(struct call_cutter *cutter, struct call_cut *cut, uint32_t thread,
		     const struct chunk_header *header, const struct buffer *payload);

// Leaves the open calls at `end_ns`, or at the last event if that is later.
void call_cutter_finish(struct call_cutter *cutter, struct call_cut *cut, uint32_t thread,
			uint64_t end_ns);

void call_cutter_deinit(struct call_cutter *cutter);
void call_cut_deinit(struct call_cut *cut);
