// Sums up short runs of a calls chunk's ops. The recorder does this to every op that it writes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/format.h"

enum {
	BLOCK_OPS = 96,   // few enough for depths within a block to fit in a byte
	DEPTH_BIAS = 128, // such a depth is this before the block's first op
};

struct block_shape {
	uint16_t delta_sum; // with escapes as they are stored
	uint8_t escapes;
	uint8_t lowest, deepest; // of the depths after its ops
	bool has_rare_ops;
	bool has_operand_ops; // rare ones that are no attachments
};

static inline bool is_operand_op(uint16_t op)
{
	return (uint16_t)(op - OP_FAR_ENTER) <= OP_PAUSE - OP_FAR_ENTER;
}

// Of the ops that name their function themselves.
uint32_t count_direct_enters(const uint16_t *ops, size_t count);

// Fills in a shape for each block, of which the last may be short, and the depth after each op.
void shape_blocks(const uint16_t *ops, const uint8_t *deltas, size_t count,
		  struct block_shape *shapes, uint8_t *depths);

// The same without the CPU's vector instructions.
void shape_blocks_plainly(const uint16_t *ops, const uint8_t *deltas, size_t count,
			  struct block_shape *shapes, uint8_t *depths);
