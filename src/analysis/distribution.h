// The spread of many durations, in little memory.
//
// The first DISTRIBUTION_EXACT_VALUES are kept as they are. Beyond that they are counted in 64
// buckets to each power of two, and a bucket's middle is within 1/128 of every value in it. A
// bucket is one byte, so that thousands of histograms stay in cache; overflow is carried aside.
#pragma once

#include <stdint.h>

enum {
	DISTRIBUTION_EXACT_VALUES = 256,
	DISTRIBUTION_OCTAVE_BITS = 6,
};

// All zeroes is the empty distribution.
struct distribution {
	uint64_t count, min, max;
	uint8_t *buckets;
	uint32_t bucket_count, carry_count;
	uint32_t *carries; // how often each bucket wrapped
	uint64_t *values;  // until there are buckets
};

static inline uint32_t distribution_bucket(uint64_t value)
{
	uint32_t top_bit = 63 ^ (uint32_t)__builtin_clzll(value | (1U << DISTRIBUTION_OCTAVE_BITS));
	uint32_t shift = top_bit - DISTRIBUTION_OCTAVE_BITS;

	return (shift << DISTRIBUTION_OCTAVE_BITS) + (uint32_t)(value >> shift);
}

void distribution_add_slowly(struct distribution *distribution, uint64_t value);

static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
	uint32_t bucket = distribution_bucket(value);

	if (__builtin_expect(bucket >= distribution->bucket_count ||
				     distribution->buckets[bucket] == UINT8_MAX ||
				     value < distribution->min || value > distribution->max,
			     0)) {
		distribution_add_slowly(distribution, value);
		return;
	}
	distribution->buckets[bucket]++;
	distribution->count++;
}

// By nearest rank: the least value that `percent` of all values do not exceed. Needs a value.
uint64_t distribution_percentile(struct distribution *distribution, unsigned percent);

void distribution_deinit(struct distribution *distribution);
