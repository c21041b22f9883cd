#include "memory/spe/decoder.h"

#include <endian.h>
#include <string.h>

#include "base/numbers.h"

enum {
	// A header and the longest payload.
	QUICK_SIZE = 9,
	// Before a file counts as SPE though it starts inside a packet.
	CONVINCING_RECORDS = 4,
	NO_FIELDS = (1 << SPE_PC) - 1,
	OPERATIONS = 1 << SPE_OTHER | 1 << SPE_LOAD_STORE | 1 << SPE_BRANCH,
};

// Returns whether it ends a record.
static bool take_packet(struct spe_decoder *decoder, enum spe_kind kind, uint64_t payload)
{
	uint32_t *kinds = &decoder->record.kinds;

	if (kind < SPE_END) {
		decoder->counts.unknown_packets += kind != SPE_PADDING;
		return false;
	}
	// No record has two of a kind, so the last one's end is missing.
	if (*kinds >> kind & 1) {
		decoder->counts.partial_records++;
		*kinds = 0;
	}
	*kinds |= 1U << kind;
	decoder->record.payloads[kind] = payload;
	return kind <= SPE_TIMESTAMP;
}

static inline uint64_t word_at(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

// Takes zeroes, and the packets of a sound record that have a header of one byte, as long as whole
// words can be read. Returns whether it reached the record's timestamp.
static bool take_quickly(struct spe_decoder *decoder, struct spe_bytes *in)
{
	static const uint64_t payload_bits[QUICK_SIZE + 1] = {
		[2] = UINT8_MAX, [3] = UINT16_MAX, [5] = UINT32_MAX, [9] = UINT64_MAX
	};
	const uint8_t *next = in->next, *last = in->end - QUICK_SIZE;
	uint64_t *payloads = decoder->record.payloads;
	// With these, one test finds both a second packet of a kind and any that is not a field.
	uint32_t kinds = decoder->record.kinds | NO_FIELDS;

	while (next <= last) {
		size_t kind = spe_headers[*next].kind, size = spe_headers[*next].size;
		uint64_t word = word_at(next + 1);

		if (__builtin_expect(!(kinds >> kind & 1), 1)) {
			kinds |= 1U << kind;
			payloads[kind] = word & payload_bits[size];
			next += size;
		} else if (kind == SPE_PADDING) {
			next += word ? 1 + __builtin_ctzll(word) / 8 : QUICK_SIZE;
		} else {
			break;
		}
	}
	bool has_ended = next <= last && spe_headers[*next].kind == SPE_TIMESTAMP;

	decoder->record.kinds = (kinds & ~(uint32_t)NO_FIELDS) | (uint32_t)has_ended
									 << SPE_TIMESTAMP;
	if (has_ended) {
		payloads[SPE_TIMESTAMP] = word_at(next + 1);
		next += QUICK_SIZE;
	}
	decoder->position += (uint64_t)(next - in->next);
	in->next = next;
	return has_ended;
}

// Takes one packet of any form, or holds as much of it as there is.
static bool take_carefully(struct spe_decoder *decoder, struct spe_bytes *in)
{
	size_t held = decoder->held_size;
	size_t added = smaller(sizeof(decoder->held) - held, (size_t)(in->end - in->next));
	struct spe_packet packet;

	memcpy(decoder->held + held, in->next, added);

	size_t size = spe_read_packet(decoder->held, held + added, decoder->position, &packet);

	if (!size) {
		decoder->held_size = (uint8_t)(held + added);
		in->next += added;
		return false;
	}
	decoder->held_size = 0;
	decoder->position += size;
	in->next += size - held;
	return take_packet(decoder, packet.kind, packet.payload);
}

const struct spe_record *spe_decode(struct spe_decoder *decoder, struct spe_bytes *in)
{
	if (decoder->is_whole)
		decoder->record.kinds = 0;
	decoder->is_whole = false;
	while (in->next != in->end && !decoder->is_whole) {
		if (!decoder->held_size && in->end - in->next >= QUICK_SIZE)
			decoder->is_whole = take_quickly(decoder, in);
		if (!decoder->is_whole && in->next != in->end)
			decoder->is_whole = take_carefully(decoder, in);
	}
	return decoder->is_whole ? &decoder->record : NULL;
}

void spe_decoder_cut(struct spe_decoder *decoder)
{
	decoder->counts.partial_records +=
		decoder->held_size || (decoder->record.kinds && !decoder->is_whole);
	decoder->position += decoder->held_size;
	decoder->held_size = 0;
	decoder->record.kinds = 0;
}

static bool is_plausible(const struct spe_record *record)
{
	return __builtin_popcount(record->kinds & OPERATIONS) == 1 && spe_has(record, SPE_EVENTS) &&
	       (spe_has(record, SPE_PC) || spe_has(record, SPE_ADDRESS));
}

// A cut at the start may spoil two records. Newer CPUs add packets, so each record may have a few
// unknown ones.
bool spe_recognise(const uint8_t *bytes, size_t size)
{
	struct spe_decoder decoder = { 0 };
	struct spe_bytes in = { bytes, bytes + size };
	const struct spe_record *record = spe_decode(&decoder, &in);
	bool starts_well = record && is_plausible(record) && decoder.counts.unknown_packets <= 2;
	uint64_t sound = 0, odd = 0;

	if (!starts_well) {
		spe_decode(&decoder, &in);
		decoder.counts = (struct spe_counts){ 0 };
	}
	while ((record = spe_decode(&decoder, &in)))
		++*(is_plausible(record) ? &sound : &odd);
	odd += decoder.counts.partial_records;
	sound += starts_well;
	return (starts_well || sound >= CONVINCING_RECORDS) && odd * 8 <= sound &&
	       decoder.counts.unknown_packets <= sound * 2;
}
