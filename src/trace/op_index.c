#include "trace/op_index.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/numbers.h"
#include "base/search.h"

enum {
	LANES = 16,
	BLOCK = 7 * LANES, // the most whose relative depths fit in a byte
	DEPTH_BIAS = 128,
};

struct block_shape {
	uint8_t lowest, deepest;
	bool has_rare_ops;
};

struct delta_sum {
	uint32_t ns, escapes;
};

static inline bool has_timeline_operands(uint16_t op)
{
	return (uint16_t)(op - OP_FAR_ENTER) <= OP_PAUSE - OP_FAR_ENTER;
}

static struct block_shape shape_any_ops(const uint16_t *ops, size_t count, uint8_t *depths)
{
	struct block_shape shape = { UINT8_MAX, 0, false };
	uint8_t depth = DEPTH_BIAS;

	for (size_t i = 0; i < count; i++) {
		uint16_t op = ops[i];

		depth += op >= CALL_OP_FIRST_FUNCTION || op == OP_FAR_ENTER || op == OP_RESUME;
		depth -= op <= EXIT_UNFINISHED;
		depths[i] = depth;
		shape.lowest = (uint8_t)smaller(shape.lowest, depth);
		shape.deepest = (uint8_t)larger(shape.deepest, depth);
		shape.has_rare_ops |= is_rare_op(op);
	}
	return shape;
}

#ifdef __SSE2__
static inline __m128i load_lanes(const void *bytes)
{
	return _mm_loadu_si128(bytes);
}

static inline uint8_t least_lane(__m128i lanes)
{
	lanes = _mm_min_epu8(lanes, _mm_srli_si128(lanes, 8));
	lanes = _mm_min_epu8(lanes, _mm_srli_si128(lanes, 4));
	lanes = _mm_min_epu8(lanes, _mm_srli_si128(lanes, 2));
	return (uint8_t)_mm_cvtsi128_si32(_mm_min_epu8(lanes, _mm_srli_si128(lanes, 1)));
}

static inline __m128i running_sums(__m128i lanes)
{
	lanes = _mm_add_epi8(lanes, _mm_slli_epi64(lanes, 8));
	lanes = _mm_add_epi8(lanes, _mm_slli_epi64(lanes, 16));
	return _mm_add_epi8(lanes, _mm_slli_epi64(lanes, 32));
}

// The recorder runs this on every op, and compilers do not vectorise a running sum. It takes
// every rare op for one that leaves the depth alone.
static inline struct block_shape shape_block(const uint16_t *ops, uint8_t *depths)
{
	const __m128i first_function = _mm_set1_epi16(CALL_OP_FIRST_FUNCTION);
	const __m128i last_rare = _mm_set1_epi8(CALL_OP_FIRST_FUNCTION - OP_FAR_ENTER);
	const __m128i zero = _mm_setzero_si128(), ones = _mm_set1_epi8(-1);
	__m128i before = _mm_set1_epi8((char)DEPTH_BIAS), lowest = ones, deepest = zero;
	__m128i all_plain = ones;

#pragma GCC unroll 7
	for (size_t i = 0; i < BLOCK; i += LANES) {
		// How far each op lies below the first function's.
		__m128i below = _mm_packus_epi16(
			_mm_subs_epu16(first_function, load_lanes(ops + i)),
			_mm_subs_epu16(first_function, load_lanes(ops + i + LANES / 2)));
		__m128i steps =
			_mm_sub_epi8(_mm_cmpgt_epi8(below, last_rare), _mm_cmpeq_epi8(below, zero));
		__m128i sums = running_sums(steps);
		__m128i halves = _mm_sad_epu8(steps, zero); // right in their low bytes

		halves = _mm_shufflehi_epi16(_mm_shufflelo_epi16(halves, 0), 0);
		halves = _mm_and_si128(halves, _mm_set1_epi16(UINT8_MAX));
		halves = _mm_or_si128(halves, _mm_slli_epi16(halves, 8));

		__m128i after = _mm_add_epi8(_mm_add_epi8(sums, before), _mm_slli_si128(halves, 8));

		before =
			_mm_add_epi8(before, _mm_add_epi8(halves, _mm_shuffle_epi32(halves, 0x4e)));
		_mm_storeu_si128((void *)(depths + i), after);
		lowest = _mm_min_epu8(lowest, after);
		deepest = _mm_max_epu8(deepest, after);
		all_plain = _mm_min_epu8(all_plain, steps);
	}
	return (struct block_shape){ least_lane(lowest),
				     (uint8_t)~least_lane(_mm_xor_si128(deepest, ones)),
				     _mm_movemask_epi8(_mm_cmpeq_epi8(all_plain, zero)) != 0 };
}

static inline struct delta_sum sum_lanes(const uint8_t *deltas, size_t count)
{
	const __m128i zero = _mm_setzero_si128(), escape = _mm_set1_epi8((char)CALL_DELTA_ESCAPE);
	__m128i sums = zero, escapes = zero;

#pragma GCC unroll 7
	for (size_t i = 0; i < count; i += LANES) {
		__m128i lanes = load_lanes(deltas + i);

		sums = _mm_add_epi32(sums, _mm_sad_epu8(lanes, zero));
		escapes = _mm_sub_epi8(escapes, _mm_cmpeq_epi8(lanes, escape));
	}
	sums = _mm_or_si128(sums, _mm_slli_epi32(_mm_sad_epu8(escapes, zero), 16));

	uint32_t both = (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 8)));

	return (struct delta_sum){ both & UINT16_MAX, both >> 16 };
}
#else
static inline struct block_shape shape_block(const uint16_t *ops, uint8_t *depths)
{
	return shape_any_ops(ops, BLOCK, depths);
}

static inline struct delta_sum sum_lanes(const uint8_t *deltas, size_t count)
{
	struct delta_sum sum = { 0 };

	for (size_t i = 0; i < count; i++) {
		sum.ns += deltas[i];
		sum.escapes += deltas[i] == CALL_DELTA_ESCAPE;
	}
	return sum;
}
#endif

// Of at most a block's deltas. `*next_long` moves past those that they use.
static inline uint64_t sum_deltas(const struct call_chunk *columns, size_t from, size_t count,
				  uint32_t *next_long)
{
	const uint8_t *deltas = columns->deltas + from;
	struct delta_sum sum = sum_lanes(deltas, count / LANES * LANES);

	for (size_t i = count / LANES * LANES; i < count; i++) {
		sum.ns += deltas[i];
		sum.escapes += deltas[i] == CALL_DELTA_ESCAPE;
	}

	uint64_t ns = sum.ns - sum.escapes * CALL_DELTA_ESCAPE;

	for (uint32_t i = 0; i < sum.escapes; i++)
		ns += columns->long_deltas[*next_long + i];
	*next_long += sum.escapes;
	return ns;
}

static size_t block_end(const struct op_index *index, size_t block)
{
	return smaller((block + 1) * BLOCK, index->count);
}

// Operands can only be read in order, so attachments are passed when a later op needs that.
// Returns the time that stalls and pauses took.
static uint64_t read_operands(struct op_index *index, size_t from_block, size_t last_block)
{
	uint64_t passed_ns = 0;

	for (size_t block = from_block; block <= last_block; block++) {
		if (!index->blocks.items[block].has_rare_ops)
			continue;
		for (size_t i = block * BLOCK; i < block_end(index, block); i++) {
			uint16_t op = index->columns.ops[i];

			if (!is_rare_op(op))
				continue;

			struct operands operands = call_chunk_operands(&index->columns.extras, op);
			struct operand_op found = { (uint32_t)i, (uint32_t)operands.function,
						    op == OP_RESUME ? 0 : operands.ns };

			if (has_timeline_operands(op))
				VECTOR_PUSH(&index->operands, found);
			passed_ns += found.passed_ns;
		}
	}
	return passed_ns;
}

static bool block_has_operands(const uint16_t *ops)
{
	uint16_t found = 0;

	for (size_t i = 0; i < BLOCK; i++)
		found |= has_timeline_operands(ops[i]);
	return found;
}

void op_index_build(struct op_index *index, const struct call_chunk *columns)
{
	size_t count = (size_t)(columns->ops_end - columns->ops), unread_block = 0;
	size_t block_count = (count + BLOCK - 1) / BLOCK;
	uint8_t *depths = buffer_reserve(&index->depths, count);
	uint64_t time_ns = columns->header->first_ns;
	uint32_t depth = columns->header->depth_before, next_long = 0;

	index->columns = *columns;
	index->count = (uint32_t)count;
	index->operands.count = 0;
	index->blocks.count = block_count;
	VECTOR_RESERVE(&index->blocks, block_count);
	for (size_t i = 0, from = 0; i < block_count; i++, from += BLOCK) {
		struct op_block *block = &index->blocks.items[i];
		const uint16_t *ops = columns->ops + from;
		size_t size = smaller(BLOCK, count - from);
		struct block_shape shape = { 0 };
		bool is_quick = size == BLOCK;

		*block = (struct op_block){ time_ns, depth, .first_long = next_long,
					    .first_operand = (uint32_t)index->operands.count };
		if (is_quick) {
			shape = shape_block(ops, depths + from);
			is_quick = !shape.has_rare_ops || !block_has_operands(ops);
		}
		if (is_quick) {
			block->has_rare_ops = shape.has_rare_ops;
			time_ns += sum_deltas(columns, from, BLOCK, &next_long);
		} else {
			shape = shape_any_ops(ops, size, depths + from);
			block->has_rare_ops = shape.has_rare_ops;
			time_ns += sum_deltas(columns, from, size, &next_long);
			for (size_t k = 0; k < size && unread_block <= i; k++) {
				if (has_timeline_operands(ops[k])) {
					time_ns += read_operands(index, unread_block, i);
					unread_block = i + 1;
				}
			}
		}
		block->lowest = depth + shape.lowest - DEPTH_BIAS;
		block->deepest = depth + shape.deepest - DEPTH_BIAS;
		depth += depths[from + size - 1] - DEPTH_BIAS;
	}
}

void op_index_deinit(struct op_index *index)
{
	VECTOR_DEINIT(&index->blocks);
	VECTOR_DEINIT(&index->operands);
	buffer_deinit(&index->depths);
}

uint64_t op_index_time(const struct op_index *index, uint32_t position)
{
	const struct op_block *block = &index->blocks.items[position / BLOCK];
	uint32_t next_long = block->first_long, within = position % BLOCK;
	uint64_t time_ns = block->time_ns +
			   sum_deltas(&index->columns, position - within, within + 1, &next_long);

	for (size_t i = block->first_operand;
	     i < index->operands.count && index->operands.items[i].position < position; i++)
		time_ns += index->operands.items[i].passed_ns;
	return time_ns;
}

uint32_t op_index_function(const struct op_index *index, uint32_t position)
{
	uint16_t op = index->columns.ops[position];

	if (op >= CALL_OP_FIRST_FUNCTION)
		return op - CALL_OP_FIRST_FUNCTION;

	size_t found = VECTOR_COUNT_LEADING(other, &index->operands, other->position < position);

	return index->operands.items[found].function;
}

uint32_t op_index_count_before(const struct op_index *index, uint64_t time_ns)
{
	size_t begun = VECTOR_COUNT_LEADING(block, &index->blocks, block->time_ns < time_ns);

	if (begun == 0)
		return 0;

	const struct op_block *block = &index->blocks.items[begun - 1];
	const struct call_chunk *columns = &index->columns;
	size_t position = (begun - 1) * BLOCK, end = block_end(index, begun - 1);
	size_t next_long = block->first_long, next_operand = block->first_operand;

	for (uint64_t now_ns = block->time_ns; position < end; position++) {
		uint8_t delta = columns->deltas[position];

		now_ns += delta == CALL_DELTA_ESCAPE ? columns->long_deltas[next_long++] : delta;
		if (now_ns >= time_ns)
			break;
		if (block->has_rare_ops && has_timeline_operands(columns->ops[position]))
			now_ns += index->operands.items[next_operand++].passed_ns;
	}
	return (uint32_t)position;
}

static uint32_t depth_after(const struct op_index *index, size_t position)
{
	return index->blocks.items[position / BLOCK].depth + index->depths.bytes[position] -
	       DEPTH_BIAS;
}

// The first op from `from` on after which the depth is `depth`. There is one.
static uint32_t find_depth(const struct op_index *index, size_t from, uint32_t depth)
{
	const uint8_t *depths = index->depths.bytes;

	for (size_t i = from / BLOCK;; i++) {
		const struct op_block *block = &index->blocks.items[i];

		if (block->lowest > depth || block->deepest < depth)
			continue;
		from = larger(from, i * BLOCK);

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
	const struct op_block *block = &index->blocks.items[from / BLOCK];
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
	size_t head_end = smaller(to, (from / BLOCK + 1) * (size_t)BLOCK);
	size_t tail = larger(head_end, to / BLOCK * (size_t)BLOCK);

	for (size_t i = from / BLOCK + 1; i < to / BLOCK; i++) {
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

	for (size_t i = (position + BLOCK - 1) / BLOCK; i-- > 0;) {
		const struct op_block *block = &index->blocks.items[i];

		if (block->lowest > level)
			continue;

		const uint8_t *found =
			memrchr(depths + i * BLOCK, (uint8_t)(level - block->depth + DEPTH_BIAS),
				smaller(position - i * BLOCK, BLOCK));

		if (found)
			return (uint32_t)(found - depths) + 1;
	}
	return 0;
}
