// Reads calls one chunk at a time, in any order, and follows a call to both of its ends in a time
// that does not depend on how long it is.
#pragma once

#include "trace/file/call_decoder.h"
#include "view/routes/place.h"

// A thread's calls, or its kernel calls.
struct call_reader {
	struct trace *trace;
	const struct chunk_run *run;
	struct call_decoder decoder;
};

void call_reader_init(struct call_reader *reader, struct trace *trace, uint32_t thread,
		      enum chunk_kind kind);
void call_reader_deinit(struct call_reader *reader);

// The decoder then holds the calls that are open where it begins. False if it is damaged.
bool call_reader_open(struct call_reader *reader, struct chunk *chunk);

// False at the chunk's end.
static inline bool call_reader_next(struct call_reader *reader, struct event *event)
{
	return call_decoder_run(&reader->decoder, UINT64_MAX, event, 1);
}

// Until when the calls that a chunk leaves open are known to last.
uint64_t call_reader_reach_ns(const struct call_reader *reader, const struct chunk *chunk);

// The last that begins by then, or else the first. The run has one.
struct chunk *chunk_at_time(const struct chunk_run *run, uint64_t time_ns);

// The call at `depth` after so many of a chunk's events, of which the last is its entry.
struct call_spot {
	struct chunk *chunk;
	size_t events;
	uint32_t depth;
};

struct found_call {
	// They own their values. An entry that is not in the file is `resumed`, and such an exit is
	// unfinished.
	struct event entry, exit;
	VECTOR(uint32_t) stack; // the outermost first, and itself last
};

// False if the chunk has turned out damaged. The call needs `found_call_deinit` either way.
bool found_call_init(struct found_call *call, struct call_reader *reader, struct call_spot spot);
void found_call_deinit(struct found_call *call);

struct place found_call_place(const struct found_call *call);
