#include "memory/spe/openeuler.h"

#include "base/memory.h"
#include "memory/spe/access.h"

enum {
	OP_LOAD = 1 << 0,
	OP_STORE = 1 << 1,
};

static uint64_t events_of(uint32_t type)
{
	// By the bits of `type`.
	static const uint32_t events[] = { SPE_L1_ACCESS,    SPE_L1_REFILL,  SPE_LLC_ACCESS,
					   SPE_LLC_MISS,     SPE_TLB_ACCESS, SPE_TLB_WALK,
					   SPE_MISPREDICTED, SPE_REMOTE };
	uint64_t all = 0;

	for (size_t bit = 0; bit < ARRAY_LENGTH(events); bit++)
		all |= type >> bit & 1 ? events[bit] : 0;
	return all;
}

static void put_if(struct spe_record *record, bool is_there, enum spe_kind kind, uint64_t payload)
{
	record->kinds |= (uint32_t)is_there << kind;
	record->payloads[kind] = payload;
}

// The kernel leaves 0 where a packet was absent, so a 0 tells nothing.
bool openeuler_access(const struct openeuler_record *record, uint64_t midr,
		      struct memory_access *access)
{
	struct spe_record packets = { 0 };

	put_if(&packets, record->op & (OP_LOAD | OP_STORE), SPE_LOAD_STORE,
	       !(record->op & OP_LOAD));
	put_if(&packets, record->target, SPE_BRANCH, 0);
	put_if(&packets, true, SPE_EVENTS, events_of(record->type));
	put_if(&packets, record->pc, SPE_PC, record->pc);
	put_if(&packets, record->target, SPE_TARGET, record->target);
	put_if(&packets, record->address, SPE_ADDRESS, record->address);
	put_if(&packets, record->physical, SPE_PHYSICAL, record->physical);
	put_if(&packets, record->latency, SPE_LATENCY, record->latency);
	put_if(&packets, record->source, SPE_DATA_SOURCE, record->source);
	if (!spe_access(&packets, spe_sources_of(midr), access))
		return false;
	// Its record has no room for these.
	access->known &= ~(uint32_t)(MEMORY_LOCKED | MEMORY_TAKEN);
	access->facts &= access->known;
	return true;
}
