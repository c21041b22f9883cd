// The file behind an open trace: where its chunks are, and what is known of their health.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vector.h"
#include "trace/file/chunk.h"
#include "trace/file/kernel_kinds.h"
#include "trace/file/section.h"
#include "trace/reader.h"

#define STREAM_MEMORY_MAX (UINT64_C(1) << 30)

// The reasons for the gaps that readers add.
#define GAP_MISSING "a part of the file is missing"
#define GAP_DAMAGED "a part of the file is damaged"

struct chunk {
	struct chunk_header header;
	uint64_t offset;
	bool bad;
};

struct chunk_run {
	struct chunk *chunks;
	size_t count;
};

// One thread's share of the chunks and of the notes, each in time order.
struct thread_parts {
	struct chunk_run calls, kernel_calls;
	const struct event *notes;
	size_t note_count;
	struct chunk_run kernel[KERNEL_KINDS]; // as `kernel_kinds`
	uint64_t end_ns;                       // its last sign of life
};

static inline struct chunk *chunks_end(const struct chunk_run *run)
{
	return run->chunks + run->count;
}

static inline struct chunk_run *thread_run(struct thread_parts *thread, enum chunk_kind kind)
{
	if (kind_holds_calls(kind))
		return kind == CHUNK_CALLS ? &thread->calls : &thread->kernel_calls;
	return &thread->kernel[kernel_kind_index(kind)];
}

struct trace_storage {
	int fd;
	VECTOR(struct chunk) chunks; // in file order while opening, then the threads' by stream
	struct thread_parts *threads;
	VECTOR(void *) owned; // what the catalog and the events point into
	uint64_t catalog_allowance;
	uint64_t stream_memory; // that the streams hold now
	ZSTD_DCtx *decompressor;
	struct buffer scratch;
};

// Takes over `flaw`, and makes it the trace's `damage` if it is the first.
void trace_note_damage(struct trace *trace, struct error *flaw);
void trace_note_chunk_damage(struct trace *trace, const struct chunk *chunk, struct error *flaw);

// Returns `memory`, which is now freed with the trace.
void *trace_own(struct trace *trace, void *memory);

struct error *trace_read_at(const struct trace *trace, uint64_t offset, void *bytes, size_t size);

// Checks the payload's checksum. The sections last until the next chunk is read.
struct error *trace_read_chunk(struct trace *trace, const struct chunk *chunk,
			       struct sections *sections);
