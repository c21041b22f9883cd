// Turns checked columns into events, and follows the stack. This is the readers' hot path.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "trace/event.h"
#include "trace/file/call_chunk.h"

struct call_decoder {
	struct call_chunk chunk;
	struct call_stack stack;
	uint64_t time_ns; // of the last event, or the end of the last stall
	uint64_t stall_end_ns;
	uint32_t thread;
	bool predates_in_progress; // in such a file, an earlier time of 0 is only that
};

// Decodes up to `room` events that are earlier than `limit_ns`, and cuts a stall off there.
// Returns 0 once the limit or the chunk's end is reached.
size_t call_decoder_run(struct call_decoder *decoder, uint64_t limit_ns, struct event *events,
			size_t room);

// Enters the open call at `level` again, and times it from there.
struct event call_decoder_resume(struct call_decoder *decoder, size_t level, uint64_t time_ns);

// Leaves the innermost open call unfinished.
struct event call_decoder_abandon(struct call_decoder *decoder, uint64_t time_ns);
