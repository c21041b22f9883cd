// A summary is a sketch of a whole calls chunk, stored in the chunk as a section.
#pragma once

#include "trace/file/call_sketch.h"
#include "trace/file/section.h"

enum {
	SUMMARY_LEVELS = 256, // it describes the outermost so many
	SUMMARY_CELLS_MAX = 1024,
	SUMMARY_SIZE_MAX = 1 << 16,
};

// Scratch space. All zeroes is ready for use.
struct summariser {
	struct op_index index;
	struct call_sketch sketch;
	struct buffer bytes;
};

void summariser_deinit(struct summariser *summariser);

// The grid that weft chooses for a chunk's summary.
struct sketch_grid summary_grid(const struct call_chunk *columns, struct level_band band);

// Appends the section to `payload`, if the chunk is large enough to need one and it comes out
// small.
void summary_put(struct summariser *summariser, const struct call_chunk *columns,
		 struct buffer *payload);

// `sketch` covers its whole chunk.
void summary_encode(const struct call_sketch *sketch, struct buffer *bytes);

// Checks all that can be checked without the events. A stored one has the band of SUMMARY_LEVELS.
struct error *summary_decode(struct cursor in, const struct chunk_header *header,
			     struct level_band band, struct call_sketch *sketch);

// Replaces `bytes` with the section's, which are none if it is absent.
struct error *summary_unpack(const struct section *section, ZSTD_DCtx *decompressor,
			     struct buffer *bytes);

// Whether the summary of a chunk that was just loaded, if it has one, says what its events do.
struct error *summary_verify(struct summariser *summariser, const struct call_chunk *columns);
