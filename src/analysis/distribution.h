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
	uint64_t span; // so many values from `min` up have a bucket, and are no new extreme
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

// The rare parts of `distribution_add`.
__attribute__((cold)) void distribution_add_slowly(struct distribution *distribution,
						   uint64_t value);
__attribute__((cold)) void distribution_carry(struct distribution *distribution, uint32_t bucket);

static inline void distribution_add(struct distribution *distribution, uint64_t value)
{
	if (value - distribution->min >= distribution->span) {
		distribution_add_slowly(distribution, value);
		return;
	}

	uint32_t bucket = distribution_bucket(value);

	distribution->count++;
	if (!++distribution->buckets[bucket])
		distribution_carry(distribution, bucket);
}

// By nearest rank: the least value that `percent` of all values do not exceed. Needs a value.
uint64_t distribution_percentile(struct distribution *distribution, unsigned percent);

void distribution_deinit(struct distribution *distribution);
