// Appends chunks to a file, each with one write, and keeps their index; or hands them to a ring.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "trace/file/chunk.h"
#include "trace/file/section.h"

struct call_chunk;

struct chunk_output {
	int fd;
	struct event_ring *ring; // or NULL
	uint32_t trace_id;
	uint64_t size;
	bool closed; // by the end chunk or by a failure
	struct error *failure;
	ZSTD_CCtx *compressor;
	struct summariser *summariser; // or NULL
	struct buffer chunk;           // the one being put together
	struct buffer unindexed;       // headers, from that of the last index chunk on
};

// Writes the preamble.
void chunk_output_init(struct chunk_output *output, int fd, uint16_t major, uint32_t trace_id);
void chunk_output_init_ring(struct chunk_output *output, int fd, struct event_ring *ring);
void chunk_output_deinit(struct chunk_output *output);

// Takes over `error`, and keeps it if it is the first.
void chunk_output_fail(struct chunk_output *output, struct error *error);

void chunk_output_begin(struct chunk_output *output);
void chunk_output_section(struct chunk_output *output, enum section_tag tag, const void *bytes,
			  size_t size);
// Adds a summary of these calls, if they need one.
void chunk_output_summary(struct chunk_output *output, const struct call_chunk *columns);
void chunk_output_end(struct chunk_output *output, struct chunk_header header);

// Writes the last index chunk and the end chunk.
void chunk_output_finish(struct chunk_output *output, uint64_t end_ns);
