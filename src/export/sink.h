// Buffered output to a descriptor. A format appends whole records to `pending`, and calls
// `sink_end_record` after each. The first failure is kept, and later writes do nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"

#define SINK_BLOCK_SIZE ((size_t)256 * 1024)

struct sink {
	struct buffer pending;
	int fd;
	int errnum;
	struct z_stream_s *gzip; // or NULL
};

// `fd` stays the caller's.
struct error *sink_init(struct sink *sink, int fd, bool gzip);
void sink_deinit(struct sink *sink);

void sink_drain(struct sink *sink);

// Writes what is left. Returns the kept failure, if any, with `name` for the destination.
struct error *sink_finish(struct sink *sink, const char *name);

static inline void sink_end_record(struct sink *sink)
{
	if (sink->pending.size >= SINK_BLOCK_SIZE)
		sink_drain(sink);
}

// Inline, so that copying a literal costs a few moves.
static inline void sink_bytes(struct sink *sink, const void *bytes, size_t size)
{
	struct buffer *pending = &sink->pending;

	if (pending->capacity - pending->size < size)
		buffer_reserve(pending, size);
	memcpy(pending->bytes + pending->size, bytes, size);
	pending->size += size;
}

static inline void sink_text(struct sink *sink, const char *text)
{
	sink_bytes(sink, text, strlen(text));
}

void sink_decimal(struct sink *sink, uint64_t value);
