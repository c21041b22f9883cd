// What must hold of any trace that opens, however damaged, and ways to take a file apart.
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "trace/file/chunk.h"
#include "trace/stream.h"

// Reads all threads in `window`, and counts what it sees. It fails unless events are in order,
// bracketed, inside the window and refer to the catalog.
struct error *check_window(struct trace *trace, struct time_window window,
			   struct trace_totals *seen);

// Checks the catalog and the whole trace, and that the totals agree with the events.
struct error *check_trace(struct trace *trace);

struct loose_chunk {
	struct chunk_header header;
	size_t offset;
	uint8_t *payload; // in the file's bytes
};

struct loose_chunks {
	struct loose_chunk *items;
	size_t count, capacity;
};

// Follows the payload sizes, whatever the checksums say.
struct loose_chunks split_chunks(const struct buffer *file);

// A complete file with right checksums and a new index. Chunks of kind 0 are left out.
struct buffer join_chunks(const struct loose_chunks *chunks);
