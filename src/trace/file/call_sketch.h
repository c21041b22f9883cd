// A small likeness of a calls chunk, for drawing it at a given grain.
//
// A stretch of time is cut into equal cells. The sketch has the exact entry and exit of each call
// that is open throughout some cell, or at an end of the chunk, so it misses none that lasts two
// cells. Of the other calls, each cell has a burst: those that were open at its deepest moment.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "trace/file/op_index.h"

// The levels from `first` up to but not including `end`.
struct level_band {
	uint32_t first, end;
};

// The first cell also takes whatever is earlier, and the last whatever is later.
struct sketch_grid {
	uint64_t from_ns, to_ns;
	uint32_t cells;
	struct level_band band; // calls at other levels are left out
};

struct sketch_edge {
	uint64_t time_ns;
	uint32_t function; // of an entry
	bool is_cut;       // a resume, or an exit that is switched or unfinished
};

// Its edges are its exits and then its entries.
struct sketch_cell {
	uint32_t deepest; // whatever the band
	uint16_t exits, entries;
	uint16_t edges_before_burst;
	uint16_t burst; // so many functions, outermost first
};

struct sketch_stall {
	uint64_t start_ns, end_ns;
	bool is_merged; // several, each shorter than a cell
};

// All zeroes is ready for use.
struct call_sketch {
	struct sketch_grid grid;
	VECTOR(struct sketch_cell) cells;
	VECTOR(struct sketch_edge) edges;
	VECTOR(uint32_t) functions; // of the bursts
	VECTOR(struct sketch_stall) stalls;
};

enum {
	SKETCH_LEVELS_MAX = 2048, // in a band
};

static inline uint32_t level_band_clamp(struct level_band band, uint32_t depth)
{
	return depth < band.first ? band.first : depth > band.end ? band.end : depth;
}

static inline uint64_t sketch_cell_start(const struct sketch_grid *grid, uint32_t cell)
{
	uint64_t span_ns = grid->to_ns - grid->from_ns;

	return grid->from_ns + span_ns / grid->cells * cell +
	       span_ns % grid->cells * cell / grid->cells;
}

// These three replace what `sketch` holds.
void call_sketch_reset(struct call_sketch *sketch, struct sketch_grid grid);
void call_sketch_draw(struct call_sketch *sketch, const struct op_index *index,
		      struct sketch_grid grid);
// Makes a sketch of one cell from a finer one of the same chunk.
void call_sketch_shrink(struct call_sketch *sketch, const struct call_sketch *finer,
			const struct chunk_header *header);

void call_sketch_deinit(struct call_sketch *sketch);
