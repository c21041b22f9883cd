// The packets of Arm's Statistical Profiling Extension. They are little-endian on any machine.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum spe_kind {
	SPE_UNKNOWN,       // its header tells its size, and no more
	SPE_UNKNOWN_INDEX, // an address, a counter, a context or an operation of another sort
	SPE_PADDING,
	SPE_END,
	SPE_TIMESTAMP, // which ends a record too

	SPE_PC,
	SPE_TARGET,
	SPE_ADDRESS,
	SPE_PHYSICAL,
	SPE_PREVIOUS_TARGET,
	SPE_LATENCY,
	SPE_ISSUE_LATENCY,
	SPE_TRANSLATION_LATENCY,
	SPE_EVENTS,
	SPE_DATA_SOURCE,
	SPE_CONTEXT_EL1,
	SPE_CONTEXT_EL2,
	SPE_OTHER,
	SPE_LOAD_STORE,
	SPE_BRANCH,
	SPE_KINDS,
};

// Bits of an events packet.
enum spe_event {
	SPE_RETIRED = 1 << 1,
	SPE_L1_ACCESS = 1 << 2,
	SPE_L1_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE = 1 << 10,
	SPE_L2_ACCESS = 1 << 19,
	SPE_L2_MISS = 1 << 20,
	SPE_MODIFIED = 1 << 21,
	SPE_SNOOPED = 1 << 23,
};

enum {
	SPE_PACKET_SIZE_MAX = 17, // of alignment, though not of a run of zeroes
	SPE_FIRST_WITH_PAYLOAD = 0x40,
};

#define SPE_ADDRESS_BITS ((UINT64_C(1) << 56) - 1)

struct spe_packet {
	enum spe_kind kind;
	uint64_t payload;
};

// What a header of one byte stands for.
struct spe_header {
	uint8_t kind;
	uint8_t size; // of the whole packet; 0 where it takes more bytes to tell
};

extern const struct spe_header spe_headers[256];

// Reads the packet at `position` of its stream, and returns its size, or 0 if `size` is too little.
// All the zeroes in a row are one packet.
size_t spe_read_packet(const uint8_t *bytes, size_t size, uint64_t position,
		       struct spe_packet *packet);

// A PC's, a target's or a data address's payload, without its tag or its exception level.
static inline uint64_t spe_virtual_address(uint64_t payload)
{
	return (payload >> 52 & 0xf) == 0xf ? payload | ~SPE_ADDRESS_BITS
					    : payload & SPE_ADDRESS_BITS;
}

static inline unsigned spe_exception_level(uint64_t pc_payload)
{
	return pc_payload >> 61 & 3;
}
