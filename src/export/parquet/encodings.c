#include "export/parquet/encodings.h"

#include <endian.h>

#include "base/numbers.h"
#include "export/parquet/thrift.h"

enum {
	GROUP = 8,          // the hybrid packs whole groups of this many values
	LEAST_REPEATS = 24, // a shorter run saves too little to interrupt packing for
	MINIBLOCK = 32,
	MINIBLOCKS = 4,
	BLOCK = MINIBLOCK * MINIBLOCKS,
	WORD = sizeof(uint64_t),
};

static void store_word(uint8_t *out, uint64_t word)
{
	word = htole64(word);
	memcpy(out, &word, WORD);
}

// Fills bytes from their lowest bit, and may spoil a word past the last. It stores a whole word for
// each value, which is cheaper than a branch that cannot be predicted.
static void pack_narrow(uint8_t *out, const uint64_t *values, size_t count, unsigned width)
{
	uint64_t word = 0;
	unsigned filled = 0;

	for (size_t i = 0; i < count; i++) {
		word |= values[i] << filled;
		filled += width;
		store_word(out, word);
		out += filled / 8;
		word >>= filled & ~7U;
		filled %= 8;
	}
}

// Up to 14 bits wide, four values fit in a word beside the bits of an unfinished byte.
static void pack_miniblock(uint8_t *out, const uint64_t *values, unsigned width)
{
	uint64_t joined[MINIBLOCK / 4];

	if (width == 64) {
		for (size_t i = 0; i < MINIBLOCK; i++)
			store_word(out + i * WORD, values[i]);
	} else if (width > 14) {
		pack_narrow(out, values, MINIBLOCK, width);
	} else {
		for (size_t i = 0; i < MINIBLOCK / 4; i++, values += 4)
			joined[i] = ((values[3] << width | values[2]) << width | values[1])
					    << width |
				    values[0];
		pack_narrow(out, joined, MINIBLOCK / 4, 4 * width);
	}
}

static size_t count_repeats(const uint64_t *values, size_t count)
{
	size_t same = 1;

	while (same < count && values[same] == values[0])
		same++;
	return same;
}

static void put_packed_run(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
	size_t groups = (count + GROUP - 1) / GROUP;
	size_t size = groups * width;

	if (!count)
		return;
	buffer_put_uleb(out, groups << 1 | 1);
	pack_narrow(memset(buffer_reserve(out, size + WORD), 0, size), values, count, width);
	out->size += size;
}

void parquet_put_equal_run(struct buffer *out, uint64_t value, size_t count, unsigned width)
{
	buffer_put_uleb(out, count << 1);
	store_word(buffer_reserve(out, WORD), value);
	out->size += (width + 7) / 8;
}

// Only the last packed run may be padded, so a repeated one is sought only after whole groups.
void parquet_put_runs(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
	size_t written = 0;

	for (size_t at = 0; at < count;) {
		size_t repeats = count_repeats(values + at, count - at);

		if (repeats < LEAST_REPEATS) {
			at += GROUP;
			continue;
		}
		put_packed_run(out, values + written, at - written, width);
		parquet_put_equal_run(out, values[at], repeats, width);
		written = at += repeats;
	}
	put_packed_run(out, values + written, count - written, width);
}

// `values[-1]` is the value before the block. Differences wrap, as the format asks.
static uint8_t *store_block(uint8_t *out, const uint64_t *values, size_t count)
{
	uint64_t deltas[BLOCK];
	int64_t least = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		deltas[i] = values[i] - (values - 1)[i];
		least = (int64_t)deltas[i] < least ? (int64_t)deltas[i] : least;
	}
	for (size_t i = count; i < BLOCK; i++)
		deltas[i] = (uint64_t)least;

	uint8_t *widths = store_uleb(out, zigzag(least));

	out = widths + MINIBLOCKS;
	for (size_t i = 0; i < MINIBLOCKS; i++) {
		uint64_t *miniblock = deltas + i * MINIBLOCK;
		uint64_t bits = 0;

		for (size_t j = 0; j < MINIBLOCK; j++)
			bits |= miniblock[j] -= (uint64_t)least;
		// Wider values could straddle two words.
		widths[i] = (uint8_t)(bit_width(bits) > 56 ? 64 : bit_width(bits));
		pack_miniblock(out, miniblock, widths[i]);
		out += widths[i] * MINIBLOCK / 8;
	}
	return out;
}

static void put_delta_head(struct buffer *out, uint64_t first, size_t count)
{
	buffer_put_uleb(out, BLOCK);
	buffer_put_uleb(out, MINIBLOCKS);
	buffer_put_uleb(out, count);
	buffer_put_uleb(out, zigzag((int64_t)first));
}

void parquet_put_equal_deltas(struct buffer *out, uint64_t value, size_t count)
{
	// Each block is a least delta of 0, and widths of 0.
	size_t size = (count - 1 + BLOCK - 1) / BLOCK * (1 + MINIBLOCKS);

	put_delta_head(out, value, count);
	memset(buffer_reserve(out, size), 0, size);
	out->size += size;
}

void parquet_put_deltas(struct buffer *out, const uint64_t *values, size_t count)
{
	put_delta_head(out, count ? values[0] : 0, count);
	for (size_t at = 1; at < count; at += BLOCK) {
		uint8_t *room =
			buffer_reserve(out, LEB_BYTES_MAX + MINIBLOCKS + (BLOCK + 1) * WORD);

		out->size +=
			(size_t)(store_block(room, values + at, smaller(count - at, BLOCK)) - room);
	}
}
