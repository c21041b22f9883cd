#include "trace/file/block_shape.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/numbers.h"
#include "trace/file/call_chunk.h"

static struct block_shape shape_block(const uint16_t *ops, const uint8_t *deltas, size_t count,
				      uint8_t *depths)
{
	struct block_shape shape = { .lowest = UINT8_MAX };
	uint8_t depth = DEPTH_BIAS;

	for (size_t i = 0; i < count; i++) {
		uint16_t op = ops[i];

		depth += (op >= CALL_OP_FIRST_FUNCTION) - (op <= EXIT_UNFINISHED);
		if (is_rare_op(op)) {
			depth += op <= OP_RESUME;
			shape.has_rare_ops = true;
			shape.has_operand_ops |= is_operand_op(op);
		}
		depths[i] = depth;
		shape.lowest = depth < shape.lowest ? depth : shape.lowest;
		shape.deepest = depth > shape.deepest ? depth : shape.deepest;
		shape.delta_sum += deltas[i];
		shape.escapes += deltas[i] == CALL_DELTA_ESCAPE;
	}
	return shape;
}

void shape_blocks_plainly(const uint16_t *ops, const uint8_t *deltas, size_t count,
			  struct block_shape *shapes, uint8_t *depths)
{
	for (size_t i = 0; i < count; i += BLOCK_OPS)
		*shapes++ =
			shape_block(ops + i, deltas + i, smaller(BLOCK_OPS, count - i), depths + i);
}

__attribute__((always_inline)) static inline uint32_t count_in_runs(const uint16_t *ops,
								    size_t count)
{
	enum {
		RUN = 256, // a fixed length lets compilers vectorise at -O2
	};
	uint32_t enters = 0;
	size_t done = 0;

	for (; done + RUN <= count; done += RUN) {
		uint16_t in_run = 0;

#pragma GCC unroll 4
		for (size_t i = 0; i < RUN; i++)
			in_run += ops[done + i] >= CALL_OP_FIRST_FUNCTION;
		enters += in_run;
	}
	for (; done < count; done++)
		enters += ops[done] >= CALL_OP_FIRST_FUNCTION;
	return enters;
}

#ifdef __x86_64__
// Compilers do not vectorise a running sum. Byte shifts and shuffles work on each half of a vector
// by itself, so the halves take a block each.
#define AVX2 __attribute__((target("avx2")))

enum {
	LANES = 16, // of a half
	PAIR_OPS = 2 * BLOCK_OPS,
};

AVX2 static inline __m256i load_halves(const void *low, const void *high)
{
	return _mm256_loadu2_m128i(high, low);
}

// In the lowest lane of each quarter: the least of the same half of `a`, and then of `b`.
AVX2 static inline __m256i least_lanes(__m256i a, __m256i b)
{
	__m256i lanes = _mm256_min_epu8(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));

	lanes = _mm256_min_epu8(lanes, _mm256_srli_epi64(lanes, 32));
	lanes = _mm256_min_epu8(lanes, _mm256_srli_epi64(lanes, 16));
	return _mm256_min_epu8(lanes, _mm256_srli_epi64(lanes, 8));
}

AVX2 static inline __m256i running_sums(__m256i lanes)
{
	lanes = _mm256_add_epi8(lanes, _mm256_slli_epi64(lanes, 8));
	lanes = _mm256_add_epi8(lanes, _mm256_slli_epi64(lanes, 16));
	lanes = _mm256_add_epi8(lanes, _mm256_slli_epi64(lanes, 32));

	const __m256i low_to_high =
		_mm256_set_epi64x(0x0707070707070707, -1, 0x0707070707070707, -1);

	return _mm256_add_epi8(lanes, _mm256_shuffle_epi8(lanes, low_to_high));
}

// It takes every rare op for one that leaves the depth alone.
AVX2 static inline void shape_pair_of_depths(const uint16_t *ops, struct block_shape *shapes,
					     uint8_t *depths)
{
	const __m256i first_function = _mm256_set1_epi16(CALL_OP_FIRST_FUNCTION);
	// By how far an op lies below the first function's, which is at most 15 here.
	const __m256i steps_by_op = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1));
	const __m256i last_lane = _mm256_set1_epi8(LANES - 1), ones = _mm256_set1_epi8(-1);
	__m256i before = _mm256_set1_epi8((char)DEPTH_BIAS), lowest = ones, all_steps = ones;
	__m256i deepest = _mm256_setzero_si256();

#pragma GCC unroll 6
	for (size_t i = 0; i < BLOCK_OPS; i += LANES) {
		const uint16_t *low = ops + i, *high = low + BLOCK_OPS;
		__m256i below = _mm256_packus_epi16(
			_mm256_subs_epu16(first_function, load_halves(low, high)),
			_mm256_subs_epu16(first_function,
					  load_halves(low + LANES / 2, high + LANES / 2)));
		__m256i steps = _mm256_shuffle_epi8(steps_by_op, _mm256_min_epu8(below, last_lane));
		__m256i after = _mm256_add_epi8(running_sums(steps), before);

		_mm256_storeu2_m128i((void *)(depths + i + BLOCK_OPS), (void *)(depths + i), after);
		before = _mm256_shuffle_epi8(after, last_lane);
		lowest = _mm256_min_epu8(lowest, after);
		deepest = _mm256_max_epu8(deepest, after);
		all_steps = _mm256_and_si256(all_steps, steps);
	}

	uint32_t plain = (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(all_steps, 7));
	uint8_t least[2 * LANES];

	_mm256_storeu_si256((void *)least, least_lanes(lowest, _mm256_xor_si256(deepest, ones)));
	for (size_t half = 0; half < 2; half++) {
		shapes[half].lowest = least[half * LANES];
		shapes[half].deepest = (uint8_t)~least[half * LANES + LANES / 2];
		shapes[half].has_rare_ops = (uint16_t)(plain >> half * LANES) != UINT16_MAX;
	}
}

AVX2 static inline void sum_deltas(const uint8_t *deltas, struct block_shape *shape)
{
	const __m256i zero = _mm256_setzero_si256(),
		      escape = _mm256_set1_epi8((char)CALL_DELTA_ESCAPE);
	__m256i sums = zero, escapes = zero;

#pragma GCC unroll 3
	for (size_t i = 0; i < BLOCK_OPS; i += sizeof(__m256i)) {
		__m256i lanes = _mm256_loadu_si256((const void *)(deltas + i));

		sums = _mm256_add_epi32(sums, _mm256_sad_epu8(lanes, zero));
		escapes = _mm256_sub_epi8(escapes, _mm256_cmpeq_epi8(lanes, escape));
	}
	sums = _mm256_or_si256(sums, _mm256_slli_epi32(_mm256_sad_epu8(escapes, zero), 16));

	__m128i half =
		_mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
	uint32_t both = (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(half, _mm_srli_si128(half, 8)));

	shape->delta_sum = (uint16_t)both;
	shape->escapes = (uint8_t)(both >> 16);
}

AVX2 static inline bool has_operand_ops(const uint16_t *ops)
{
	uint16_t found = 0;

	for (size_t i = 0; i < BLOCK_OPS; i++)
		found |= is_operand_op(ops[i]);
	return found;
}

AVX2 static void shape_pairs(const uint16_t *ops, const uint8_t *deltas, size_t count,
			     struct block_shape *shapes, uint8_t *depths)
{
	for (size_t pair = 0; pair < count; pair += PAIR_OPS) {
		shape_pair_of_depths(ops + pair, shapes, depths + pair);
		for (size_t i = pair; i < pair + PAIR_OPS; i += BLOCK_OPS, shapes++) {
			sum_deltas(deltas + i, shapes);
			shapes->has_operand_ops = false;
			if (shapes->has_rare_ops && has_operand_ops(ops + i))
				*shapes = shape_block(ops + i, deltas + i, BLOCK_OPS, depths + i);
		}
	}
}

AVX2 static uint32_t count_in_wide_runs(const uint16_t *ops, size_t count)
{
	return count_in_runs(ops, count);
}
#endif

uint32_t count_direct_enters(const uint16_t *ops, size_t count)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return count_in_wide_runs(ops, count);
#endif
	return count_in_runs(ops, count);
}

void shape_blocks(const uint16_t *ops, const uint8_t *deltas, size_t count,
		  struct block_shape *shapes, uint8_t *depths)
{
	size_t done = 0;

#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2")) {
		done = count / PAIR_OPS * PAIR_OPS;
		shape_pairs(ops, deltas, done, shapes, depths);
	}
#endif
	shape_blocks_plainly(ops + done, deltas + done, count - done, shapes + done / BLOCK_OPS,
			     depths + done);
}
