// Unpacks a chunk that never left this process's memory, and so needs no checks.
#pragma once

#include "trace/file/kernel_chunk.h"

// All zeroes is ready for use. What it unpacks lasts until the next chunk.
struct chunk_unpacker {
	ZSTD_DCtx *decompressor;
	struct buffer columns[SECTION_TAGS];
	struct trace no_trace;
	struct kernel_chunk *events;
};

void chunk_unpacker_deinit(struct chunk_unpacker *unpacker);

struct sections held_chunk_sections(const struct buffer *payload);
struct cursor held_chunk_column(struct chunk_unpacker *unpacker, const struct sections *sections,
				enum section_tag tag);

// For `kernel_chunk_next`, from a chunk of any kind but calls.
struct kernel_chunk *held_chunk_events(struct chunk_unpacker *unpacker,
				       const struct chunk_header *header,
				       const struct buffer *payload);

// Reads a number that is known to be there.
uint64_t held_number(struct cursor *in);
