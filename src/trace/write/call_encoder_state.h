// What `call_encoder.c` shares with `kernel_calls.c`, which fills the columns itself.
#pragma once

#include "trace/write/call_encoder.h"
#include "trace/write/opening_stack.h"
#include "trace/write/writer_state.h"

enum {
	ROUTINE_ATTACHMENT_SIZE = 1 + sizeof(struct kernel_place),
};

struct call_encoder {
	struct pending_stream pending;
	struct trace_writer *writer;
	struct opening_stack stack;
	uint64_t time_ns;

	bool started;
	struct chunk_header header; // of the chunk being filled, or else of the last one
	uint16_t *ops;
	uint8_t *deltas;
	uint32_t *long_deltas;
	struct buffer extras;
	size_t op_count, long_count, capacity, full_extras_size;
	uint32_t resumes, non_events;
	// So many more events fit in the chunk, each with an attachment of the routine size.
	size_t routine_room;

	struct call_relay *relay; // with a listener
};
