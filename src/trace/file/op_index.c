#include "trace/file/op_index.h"

#include <string.h>

#include "base/numbers.h"
#include "base/search.h"

static size_t block_end(const struct op_index *index, size_t block)
{
	return smaller((block + 1) * BLOCK_OPS, index->count);
}

// Operands can only be read in order, so attachments are passed when a later op needs that.
// Returns the time that stalls and pauses took.
static uint64_t read_operands(struct op_index *index, size_t from_block, size_t last_block)
{
	uint64_t passed_ns = 0;

	for (size_t block = from_block; block <= last_block; block++) {
		if (!index->shapes.items[block].has_rare_ops)
			continue;
		for (size_t i = block * BLOCK_OPS; i < block_end(index, block); i++) {
			uint16_t op = index->columns.ops[i];

			if (!is_rare_op(op))
				continue;

			struct operands operands = call_chunk_operands(&index->columns.extras, op);
			struct operand_op found = { (uint32_t)i, (uint32_t)operands.function,
						    op == OP_RESUME ? 0 : operands.ns };

			if (is_operand_op(op))
				VECTOR_PUSH(&index->operands, found);
			passed_ns += found.passed_ns;
		}
	}
	return passed_ns;
}

// How much longer than their escapes some long deltas are.
static inline uint64_t excess_of(const uint32_t *long_deltas, size_t first, size_t count)
{
	uint64_t ns = 0;

	for (size_t i = first; i < first + count; i++)
		ns += long_deltas[i];
	return ns - count * CALL_DELTA_ESCAPE;
}

bool op_index_build(struct op_index *index, const struct call_chunk *columns)
{
	size_t count = (size_t)(columns->ops_end - columns->ops), unread_block = 0;
	size_t block_count = (count + BLOCK_OPS - 1) / BLOCK_OPS;
	uint8_t *depths = buffer_reserve(&index->depths, count);
	uint64_t time_ns = columns->header->first_ns;
	uint32_t depth = columns->header->depth_before, next_long = 0;

	index->columns = *columns;
	index->count = (uint32_t)count;
	index->operands.count = 0;
	index->blocks.count = index->shapes.count = block_count;
	VECTOR_RESERVE(&index->blocks, block_count);
	VECTOR_RESERVE(&index->shapes, block_count);
	shape_blocks(columns->ops, columns->deltas, count, index->shapes.items, depths);
	for (size_t i = 0; i < block_count; i++) {
		struct block_shape shape = index->shapes.items[i];

		if (depth + shape.lowest < DEPTH_BIAS)
			return false;
		index->blocks.items[i] =
			(struct op_block){ time_ns, depth, depth + shape.lowest - DEPTH_BIAS,
					   depth + shape.deepest - DEPTH_BIAS, next_long };
		time_ns +=
			shape.delta_sum + excess_of(columns->long_deltas, next_long, shape.escapes);
		next_long += shape.escapes;
		depth += depths[smaller((i + 1) * BLOCK_OPS, count) - 1] - DEPTH_BIAS;
		if (shape.has_operand_ops) {
			time_ns += read_operands(index, unread_block, i);
			unread_block = i + 1;
		}
	}
	return true;
}

void op_index_deinit(struct op_index *index)
{
	VECTOR_DEINIT(&index->blocks);
	VECTOR_DEINIT(&index->shapes);
	VECTOR_DEINIT(&index->operands);
	buffer_deinit(&index->depths);
}

static size_t operands_before(const struct op_index *index, size_t position)
{
	return VECTOR_COUNT_LEADING(operand, &index->operands, operand->position < position);
}

uint64_t op_index_time(const struct op_index *index, uint32_t position)
{
	const struct op_block *block = &index->blocks.items[position / BLOCK_OPS];
	uint8_t within = position % BLOCK_OPS, escapes = 0;
	size_t first = position - within;
	const uint8_t *deltas = index->columns.deltas + first;
	uint8_t padded[BLOCK_OPS];
	uint16_t sum = 0;

	// A loop of a fixed length gets vectorised.
	if (first + BLOCK_OPS > index->count)
		deltas = memcpy(memset(padded, 0, sizeof(padded)), deltas, within + 1U);
	for (uint8_t i = 0; i < (uint8_t)BLOCK_OPS; i++) {
		uint8_t delta = deltas[i] & (i <= within ? UINT8_MAX : 0);

		sum += delta;
		escapes += delta == CALL_DELTA_ESCAPE;
	}

	uint64_t time_ns = block->time_ns + sum +
			   excess_of(index->columns.long_deltas, block->first_long, escapes);

	if (index->shapes.items[position / BLOCK_OPS].has_operand_ops)
		for (size_t i = operands_before(index, first),
			    end = operands_before(index, position);
		     i < end; i++)
			time_ns += index->operands.items[i].passed_ns;
	return time_ns;
}

uint32_t op_index_function(const struct op_index *index, uint32_t position)
{
	uint16_t op = index->columns.ops[position];

	return op >= CALL_OP_FIRST_FUNCTION
		       ? (uint32_t)op - CALL_OP_FIRST_FUNCTION
		       : index->operands.items[operands_before(index, position)].function;
}

uint32_t op_index_count_before(const struct op_index *index, uint64_t time_ns)
{
	size_t begun = VECTOR_COUNT_LEADING(block, &index->blocks, block->time_ns < time_ns);

	if (begun == 0)
		return 0;

	const struct op_block *block = &index->blocks.items[begun - 1];
	const struct call_chunk *columns = &index->columns;
	size_t position = (begun - 1) * BLOCK_OPS, end = block_end(index, begun - 1);
	size_t next_long = block->first_long, next_operand = operands_before(index, position);
	bool has_operand_ops = index->shapes.items[begun - 1].has_operand_ops;

	for (uint64_t now_ns = block->time_ns; position < end; position++) {
		uint8_t delta = columns->deltas[position];

		now_ns += delta == CALL_DELTA_ESCAPE ? columns->long_deltas[next_long++] : delta;
		if (now_ns >= time_ns)
			break;
		if (has_operand_ops && is_operand_op(columns->ops[position]))
			now_ns += index->operands.items[next_operand++].passed_ns;
	}
	return (uint32_t)position;
}

static uint32_t depth_after(const struct op_index *index, size_t position)
{
	return index->blocks.items[position / BLOCK_OPS].depth + index->depths.bytes[position] -
	       DEPTH_BIAS;
}

// The first op from `from` on after which the depth is `depth`. There is one.
static uint32_t find_depth(const struct op_index *index, size_t from, uint32_t depth)
{
	const uint8_t *depths = index->depths.bytes;

	for (size_t i = from / BLOCK_OPS;; i++) {
		const struct op_block *block = &index->blocks.items[i];

		if (block->lowest > depth || block->deepest < depth)
			continue;
		from = larger(from, i * BLOCK_OPS);

		const uint8_t *found =
			memchr(depths + from, (uint8_t)(depth - block->depth + DEPTH_BIAS),
			       block_end(index, i) - from);

		if (found)
			return (uint32_t)(found - depths);
	}
}

static void widen_by_part(const struct op_index *index, size_t from, size_t to,
			  struct depth_range *range)
{
	const struct op_block *block = &index->blocks.items[from / BLOCK_OPS];
	uint8_t lowest = UINT8_MAX, deepest = 0;

	if (block->lowest >= range->lowest && block->deepest <= range->deepest)
		return;
	for (const uint8_t *depth = index->depths.bytes + from; from < to; from++, depth++) {
		lowest = *depth < lowest ? *depth : lowest;
		deepest = *depth > deepest ? *depth : deepest;
	}
	range->lowest = (uint32_t)smaller(range->lowest, block->depth + lowest - DEPTH_BIAS);
	range->deepest = (uint32_t)larger(range->deepest, block->depth + deepest - DEPTH_BIAS);
}

struct depth_range op_index_depths(const struct op_index *index, uint32_t from, uint32_t to)
{
	uint32_t before = from ? depth_after(index, from - 1) : index->blocks.items[0].depth;
	struct depth_range range = { before, before, from };
	size_t head_end = smaller(to, (from / BLOCK_OPS + 1) * (size_t)BLOCK_OPS);
	size_t tail = larger(head_end, to / BLOCK_OPS * (size_t)BLOCK_OPS);

	for (size_t i = from / BLOCK_OPS + 1; i < to / BLOCK_OPS; i++) {
		const struct op_block *block = &index->blocks.items[i];

		range.lowest = block->lowest < range.lowest ? block->lowest : range.lowest;
		range.deepest = block->deepest > range.deepest ? block->deepest : range.deepest;
	}
	if (from < head_end)
		widen_by_part(index, from, head_end, &range);
	if (tail < to)
		widen_by_part(index, tail, to, &range);
	if (range.deepest > before)
		range.deepest_at = find_depth(index, from, range.deepest) + 1;
	return range;
}

uint32_t op_index_find_exit(const struct op_index *index, uint32_t position, uint32_t level)
{
	return find_depth(index, position, level);
}

uint32_t op_index_find_enter(const struct op_index *index, uint32_t position, uint32_t level)
{
	const uint8_t *depths = index->depths.bytes;

	for (size_t i = (position + BLOCK_OPS - 1) / BLOCK_OPS; i-- > 0;) {
		const struct op_block *block = &index->blocks.items[i];

		if (block->lowest > level)
			continue;

		const uint8_t *found = memrchr(depths + i * BLOCK_OPS,
					       (uint8_t)(level - block->depth + DEPTH_BIAS),
					       smaller(position - i * BLOCK_OPS, BLOCK_OPS));

		if (found)
			return (uint32_t)(found - depths) + 1;
	}
	return 0;
}
