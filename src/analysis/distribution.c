#include "analysis/distribution.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	OCTAVE_BUCKETS = 1 << DISTRIBUTION_OCTAVE_BITS,
	FIRST_VALUES = 4,
};

// Grows an array to the end of `bucket`'s octave. Doubling would waste too much over many
// functions.
static void *cover_bucket(void *items, uint32_t *count, uint32_t bucket, size_t item_size)
{
	if (bucket < *count)
		return items;

	uint32_t wanted = (bucket / OCTAVE_BUCKETS + 1) * OCTAVE_BUCKETS;
	char *grown = xreallocarray(items, wanted, item_size);

	memset(grown + *count * item_size, 0, (wanted - *count) * item_size);
	*count = wanted;
	return grown;
}

void distribution_carry(struct distribution *distribution, uint32_t bucket)
{
	distribution->carries = cover_bucket(distribution->carries, &distribution->carry_count,
					     bucket, sizeof(*distribution->carries));
	distribution->carries[bucket]++;
}

static void count_in_bucket(struct distribution *distribution, uint64_t value)
{
	uint32_t bucket = distribution_bucket(value);

	distribution->buckets =
		cover_bucket(distribution->buckets, &distribution->bucket_count, bucket, 1);
	distribution->span = distribution->max - distribution->min + 1;
	if (!++distribution->buckets[bucket])
		distribution_carry(distribution, bucket);
}

static void keep_value(struct distribution *distribution, uint64_t value)
{
	uint64_t count = distribution->count;

	if (!count || (count >= FIRST_VALUES && !(count & (count - 1))))
		distribution->values = xreallocarray(
			distribution->values, count ? 2 * count : FIRST_VALUES, sizeof(value));
	distribution->values[count] = value;
}

static void move_values_to_buckets(struct distribution *distribution)
{
	for (size_t i = 0; i < distribution->count; i++)
		count_in_bucket(distribution, distribution->values[i]);
	free(distribution->values);
	distribution->values = NULL;
}

void distribution_add_slowly(struct distribution *distribution, uint64_t value)
{
	if (!distribution->count || value < distribution->min)
		distribution->min = value;
	if (value > distribution->max)
		distribution->max = value;
	if (distribution->count == DISTRIBUTION_EXACT_VALUES)
		move_values_to_buckets(distribution);
	if (distribution->count < DISTRIBUTION_EXACT_VALUES)
		keep_value(distribution, value);
	else
		count_in_bucket(distribution, value);
	distribution->count++;
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

// Costs little from the second percentile on.
static void sort_values(uint64_t *values, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (values[i - 1] > values[i]) {
			qsort(values, count, sizeof(*values), compare_values);
			return;
		}
	}
}

static uint64_t bucket_middle(uint32_t bucket)
{
	if (bucket < 2 * OCTAVE_BUCKETS)
		return bucket;

	uint32_t shift = bucket / OCTAVE_BUCKETS - 1;
	uint64_t lowest = (uint64_t)(OCTAVE_BUCKETS + bucket % OCTAVE_BUCKETS) << shift;

	return lowest + (UINT64_C(1) << (shift - 1));
}

static uint32_t bucket_of_rank(const struct distribution *distribution, uint64_t rank)
{
	uint64_t seen = 0;

	for (uint32_t bucket = 0;; bucket++) {
		seen += distribution->buckets[bucket];
		if (bucket < distribution->carry_count)
			seen += (uint64_t)distribution->carries[bucket] * (UINT8_MAX + 1);
		if (seen >= rank || bucket + 1 == distribution->bucket_count)
			return bucket;
	}
}

uint64_t distribution_percentile(struct distribution *distribution, unsigned percent)
{
	uint64_t rank = (distribution->count * percent + 99) / 100;

	if (rank <= 1)
		return distribution->min;
	if (distribution->values) {
		sort_values(distribution->values, distribution->count);
		return distribution->values[rank - 1];
	}

	uint64_t middle = bucket_middle(bucket_of_rank(distribution, rank));

	if (middle < distribution->min)
		return distribution->min;
	return middle < distribution->max ? middle : distribution->max;
}

void distribution_deinit(struct distribution *distribution)
{
	free(distribution->buckets);
	free(distribution->carries);
	free(distribution->values);
	*distribution = (struct distribution){ 0 };
}
