// Finds times, depths and the edges of calls in a chunk's columns without walking all of them.
// One quick pass sums up each block of ops, and a search then looks only into blocks that matter.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "trace/file/block_shape.h"
#include "trace/file/call_chunk.h"

struct op_block {
	uint64_t time_ns;         // before its first op
	uint32_t depth;           // likewise
	uint32_t lowest, deepest; // of the depths after its ops
	uint32_t first_long;
};

// A far enter, a resume, a stall or a pause.
struct operand_op {
	uint32_t position, function;
	uint64_t passed_ns;
};

// All zeroes is ready for use. An op's position is its place in the columns.
struct op_index {
	struct call_chunk columns;
	uint32_t count;
	VECTOR(struct op_block) blocks;
	VECTOR(struct block_shape) shapes;
	struct buffer depths; // after each op, relative to its block's
	VECTOR(struct operand_op) operands;
};

// Of the depths before a stretch of ops and after each of them.
struct depth_range {
	uint32_t lowest, deepest;
	uint32_t deepest_at; // the first position before which it is that deep
};

// The columns must be sound, have their header, and outlast the searches. Returns false, and
// allows no search, if more calls exit than are open. A loaded chunk has no such flaw.
bool op_index_build(struct op_index *index, const struct call_chunk *columns);
void op_index_deinit(struct op_index *index);

uint64_t op_index_time(const struct op_index *index, uint32_t position);
uint32_t op_index_function(const struct op_index *index, uint32_t position);

// How many ops are earlier.
uint32_t op_index_count_before(const struct op_index *index, uint64_t time_ns);

struct depth_range op_index_depths(const struct op_index *index, uint32_t from, uint32_t to);

// Of the call at `level` that is open before `position`. That edge must lie in the chunk.
uint32_t op_index_find_enter(const struct op_index *index, uint32_t position, uint32_t level);
uint32_t op_index_find_exit(const struct op_index *index, uint32_t position, uint32_t level);
