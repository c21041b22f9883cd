#include "spe_check.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "memory/spe/access.h"

// A plain reading of the whole stream, one packet at a time.
struct reference {
	const uint8_t *bytes;
	size_t size, position;
	struct spe_counts counts;
};

static bool read_record(struct reference *in, struct spe_record *record)
{
	struct spe_packet packet;

	record->kinds = 0;
	for (size_t size; (size = spe_read_packet(in->bytes + in->position, in->size - in->position,
						  in->position, &packet));) {
		in->position += size;
		in->counts.unknown_packets += packet.kind < SPE_PADDING;
		if (packet.kind <= SPE_PADDING)
			continue;
		if (spe_has(record, packet.kind)) {
			in->counts.partial_records++;
			record->kinds = 0;
		}
		record->kinds |= 1U << packet.kind;
		record->payloads[packet.kind] = packet.payload;
		if (packet.kind == SPE_END || packet.kind == SPE_TIMESTAMP)
			return true;
	}
	in->counts.partial_records += record->kinds || in->position < in->size;
	return false;
}

static bool is_sound(const struct memory_access *access)
{
	return !(access->facts & ~access->known) && access->level < MEMORY_LEVELS &&
	       access->op != MEMORY_OP_UNKNOWN && access->op < MEMORY_OPS &&
	       (access->known & MEMORY_ADDRESS || !access->address) &&
	       (access->known & MEMORY_LATENCY || !access->latency);
}

static const char *check_record(struct reference *reference, const struct spe_record *record)
{
	static const uint64_t midrs[] = { 0, 0x410fd0c0, 0xc00fac40, 0x480fd060 };
	struct spe_record wanted;
	struct memory_access access;

	if (!read_record(reference, &wanted) || wanted.kinds != record->kinds)
		return "a record has other packets";
	for (unsigned kind = 0; kind < SPE_KINDS; kind++)
		if (spe_has(record, kind) && record->payloads[kind] != wanted.payloads[kind])
			return "a packet has another value";
	for (size_t i = 0; i < ARRAY_LENGTH(midrs); i++)
		if (spe_access(record, spe_sources_of(midrs[i]), &access) && !is_sound(&access))
			return "an access is unsound";
	return NULL;
}

// The copy lets a sanitizer see any read past the piece.
static const char *check_piece(struct spe_decoder *decoder, struct reference *reference,
			       const uint8_t *bytes, size_t size)
{
	AUTO_FREE uint8_t *copy = memcpy(xmalloc(size), bytes, size);
	struct spe_bytes in = { copy, copy + size };
	const char *wrong = NULL;

	for (const struct spe_record *record; !wrong && (record = spe_decode(decoder, &in));)
		wrong = check_record(reference, record);
	return wrong ?: in.next != in.end ? "bytes were left" : NULL;
}

const char *check_spe(const uint8_t *bytes, size_t size, uint64_t seed)
{
	struct reference reference = { bytes, size };
	struct spe_decoder decoder = { 0 };

	for (size_t done = 0, piece; done < size; done += piece) {
		seed = seed * UINT64_C(6364136223846793005) + 1;
		piece = smaller(size - done, 1 + (seed >> 56 >> (seed >> 40 & 7)));

		const char *wrong = check_piece(&decoder, &reference, bytes + done, piece);

		if (wrong)
			return wrong;
	}
	spe_decoder_cut(&decoder);
	if (read_record(&reference, &(struct spe_record){ 0 }))
		return "a record is missing";
	return memcmp(&decoder.counts, &reference.counts, sizeof(decoder.counts)) != 0
		       ? "the counts differ"
		       : NULL;
}
