// A stream's bytes from one PSB to a later one. A PSB resets all that packets rely on, so segments
// can be decoded in any order.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "pt/input.h"

enum {
	PT_PSB_DISTANCE_MAX = 4 << 20
};

struct pt_segment {
	const struct pt_stream *stream;
	// Its own bytes, and then the start of the next segment if that goes on from them.
	struct buffer bytes;
	size_t size;
	uint64_t offset; // in the stream
	uint64_t reference_tsc;
	const char *loss; // why bytes are missing before it, or NULL
	uint64_t taken;   // of the stream's bytes, with those that were skipped before it
};

// Cuts one stream into segments.
struct pt_cutter {
	const struct pt_stream *stream;
	size_t piece;
	uint64_t piece_offset, offset; // of the next byte to read
	struct buffer rest;            // was read, and begins with a PSB unless `seeks_psb`
	bool seeks_psb, piece_is_begun;
	const char *loss;
};

struct pt_cutter pt_cutter_over(const struct pt_stream *stream);
void pt_cutter_deinit(struct pt_cutter *cutter);
bool pt_cutter_is_done(const struct pt_cutter *cutter);

// Refills `segment` with about `wanted` bytes. It may have none, and only tell of a loss.
struct error *pt_cutter_next(struct pt_cutter *cutter, size_t wanted, struct pt_segment *segment);

// The first TSC packet after the PSB at `bytes`, or 0.
uint64_t pt_header_tsc(const uint8_t *bytes, size_t size, uint64_t reference_tsc);
