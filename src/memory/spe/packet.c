#include "memory/spe/packet.h"

#include <stdbool.h>

enum {
	FIRST_PREFIX = 0x20,
	LAST_KNOWN_PREFIX = 0x23,
	INDEX_BITS = 7,
	FIRST_COUNTER = 0x98,
	FIRST_ADDRESS = 0xb0,
};

// Bits 5 and 4 give the payload's size in every header that has one, so any packet can be skipped.
#define SIZE_OF(h)                                                                                 \
	((h) >= SPE_FIRST_WITH_PAYLOAD ? 1 + (1 << ((h) >> 4 & 3)) : (h) && (h) < FIRST_PREFIX)

#define KIND_OF(h)                                                                                 \
	((h) == 0x00                            ? SPE_PADDING                                      \
	 : (h) == 0x01                          ? SPE_END                                          \
	 : (h) == 0x71                          ? SPE_TIMESTAMP                                    \
	 : ((h)&0xcf) == 0x42                   ? SPE_EVENTS                                       \
	 : ((h)&0xcf) == 0x43                   ? SPE_DATA_SOURCE                                  \
	 : (h) >= 0x48 && (h) <= 0x4b           ? INDEXED(h, SPE_OTHER, 0x48, 3)                   \
	 : (h) >= 0x64 && (h) <= 0x67           ? INDEXED(h, SPE_CONTEXT_EL1, 0x64, 2)             \
	 : ((h) & ~INDEX_BITS) == FIRST_COUNTER ? INDEXED(h, SPE_LATENCY, FIRST_COUNTER, 3)        \
	 : ((h) & ~INDEX_BITS) == FIRST_ADDRESS ? INDEXED(h, SPE_PC, FIRST_ADDRESS, 5)             \
						: SPE_UNKNOWN)
#define INDEXED(h, first_kind, first_header, count)                                                \
	((h) - (first_header) < (count) ? (uint8_t)((first_kind) + (h) - (first_header))           \
					: SPE_UNKNOWN_INDEX)

#define HEADER(h)                                                                                  \
	{                                                                                          \
		KIND_OF(h), SIZE_OF(h)                                                             \
	}
#define HEADERS_4(h) HEADER(h), HEADER((h) + 1), HEADER((h) + 2), HEADER((h) + 3)
#define HEADERS_16(h) HEADERS_4(h), HEADERS_4((h) + 4), HEADERS_4((h) + 8), HEADERS_4((h) + 12)
#define HEADERS_64(h)                                                                              \
	HEADERS_16(h), HEADERS_16((h) + 16), HEADERS_16((h) + 32), HEADERS_16((h) + 48)

const struct spe_header spe_headers[256] = { HEADERS_64(0), HEADERS_64(64), HEADERS_64(128),
					     HEADERS_64(192) };

static size_t read_plain(const uint8_t *bytes, size_t size, struct spe_packet *packet)
{
	struct spe_header header = spe_headers[bytes[0]];

	if (size < header.size)
		return 0;
	*packet = (struct spe_packet){ header.kind };
	for (size_t i = header.size; i > 1; i--)
		packet->payload = packet->payload << 8 | bytes[i - 1];
	return header.size;
}

static size_t read_zeroes(const uint8_t *bytes, size_t size, struct spe_packet *packet)
{
	size_t count = 1;

	while (count < size && !bytes[count])
		count++;
	*packet = (struct spe_packet){ SPE_PADDING };
	return count;
}

static size_t read_alignment(uint8_t prefix, size_t size, uint64_t position,
			     struct spe_packet *packet)
{
	uint64_t alignment = UINT64_C(2) << (prefix - FIRST_PREFIX);
	size_t whole = 2 + (-(position + 2) & (alignment - 1));

	*packet = (struct spe_packet){ SPE_PADDING };
	return size < whole ? 0 : whole;
}

// A known prefix gives two more bits to the index of an address or a counter.
static size_t read_prefixed(const uint8_t *bytes, size_t size, uint64_t position,
			    struct spe_packet *packet)
{
	if (size < 2)
		return 0;

	bool is_known = bytes[0] <= LAST_KNOWN_PREFIX;
	unsigned sort = bytes[1] & ~INDEX_BITS;

	if (is_known && !bytes[1])
		return read_alignment(bytes[0], size, position, packet);
	*packet = (struct spe_packet){ SPE_UNKNOWN };
	if (bytes[1] < SPE_FIRST_WITH_PAYLOAD)
		return 2;

	size_t rest = read_plain(bytes + 1, size - 1, packet);

	if (!is_known || (sort != FIRST_COUNTER && sort != FIRST_ADDRESS))
		packet->kind = SPE_UNKNOWN;
	else if (bytes[0] != FIRST_PREFIX)
		packet->kind = SPE_UNKNOWN_INDEX;
	return rest ? rest + 1 : 0;
}

size_t spe_read_packet(const uint8_t *bytes, size_t size, uint64_t position,
		       struct spe_packet *packet)
{
	if (!size)
		return 0;
	if (spe_headers[bytes[0]].size)
		return read_plain(bytes, size, packet);
	return bytes[0] ? read_prefixed(bytes, size, position, packet)
			: read_zeroes(bytes, size, packet);
}
