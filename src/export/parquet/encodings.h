// The two encodings of Parquet's Encodings.md that weft uses for runs of integers.
#pragma once

#include "base/buffer.h"

// How many bits `value` needs: 0 for 0.
static inline unsigned bit_width(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

// The "RLE/bit-packing hybrid", with no length in front. Each value fits in `width` bits, which is
// from 1 to 32.
void parquet_put_runs(struct buffer *out, const uint64_t *values, size_t count, unsigned width);

// DELTA_BINARY_PACKED, of 64-bit values.
void parquet_put_deltas(struct buffer *out, const uint64_t *values, size_t count);

// The same two, of one value that comes `count` times, and at least once.
void parquet_put_equal_run(struct buffer *out, uint64_t value, size_t count, unsigned width);
void parquet_put_equal_deltas(struct buffer *out, uint64_t value, size_t count);
