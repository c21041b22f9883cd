// Gathers SPE's packets into records, from bytes that come in pieces of any size.
#pragma once

#include <stdbool.h>

#include "memory/spe/packet.h"

// One sampled operation.
struct spe_record {
	uint32_t kinds;               // a bit for each kind of packet that it has
	uint64_t payloads[SPE_KINDS]; // those of other kinds mean nothing
};

static inline bool spe_has(const struct spe_record *record, enum spe_kind kind)
{
	return record->kinds >> kind & 1;
}

struct spe_counts {
	uint64_t unknown_packets; // which were skipped
	uint64_t partial_records; // which lacked their end, and were dropped
};

// All zeroes is the decoder at the start of a stream.
struct spe_decoder {
	struct spe_counts counts;
	struct spe_record record;
	bool is_whole;
	uint64_t position;                 // of the next packet
	uint8_t held[SPE_PACKET_SIZE_MAX]; // the start of a packet whose end has not come yet
	uint8_t held_size;
};

struct spe_bytes {
	const uint8_t *next, *end;
};

// Takes bytes up to the end of the next record, which lasts until the next call. Returns NULL once
// it has taken them all.
const struct spe_record *spe_decode(struct spe_decoder *decoder, struct spe_bytes *in);

// The next bytes do not go on from the last, or there are no more.
void spe_decoder_cut(struct spe_decoder *decoder);

// Whether these, the first bytes of a file, can be nothing but SPE.
bool spe_recognise(const uint8_t *bytes, size_t size);
