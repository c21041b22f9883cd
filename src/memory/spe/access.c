#include "memory/spe/access.h"

#include "memory/facts.h"

// In the payload of a load or a store.
enum {
	IS_STORE = 1 << 0,
	FORM_BITS = 0xe2,
	EXTENDED_FORM = 0x02, // which has the next two
	IS_ATOMIC = 1 << 2,
	IS_EXCLUSIVE = 1 << 3,
};

// 0 if the record has no such packet.
static inline uint64_t take(const struct spe_record *record, enum spe_kind kind, uint32_t detail,
			    struct memory_access *access)
{
	if (!spe_has(record, kind))
		return 0;
	access->known |= detail;
	return record->payloads[kind];
}

static void take_operation(uint64_t payload, struct memory_access *access)
{
	uint64_t extension = (payload & FORM_BITS) == EXTENDED_FORM ? payload : 0;

	access->op = extension & IS_ATOMIC ? MEMORY_OP_UPDATE
		     : payload & IS_STORE  ? MEMORY_OP_STORE
					   : MEMORY_OP_LOAD;
	access_tell(access, MEMORY_LOCKED, extension & (IS_ATOMIC | IS_EXCLUSIVE));
}

// A miss in the last level tells no level, since another core may have had the line.
static enum memory_level level_by_events(uint64_t events)
{
	if (events & SPE_REMOTE)
		return LEVEL_REMOTE;
	if (events & SPE_SNOOPED)
		return LEVEL_PEER;
	if (events & (SPE_LLC_ACCESS | SPE_LLC_MISS))
		return events & SPE_LLC_MISS ? LEVEL_UNKNOWN : LEVEL_L3;
	if ((events & (SPE_L1_ACCESS | SPE_L1_REFILL)) == SPE_L1_ACCESS)
		return LEVEL_L1;
	return (events & (SPE_L2_ACCESS | SPE_L2_MISS)) == SPE_L2_ACCESS ? LEVEL_L2 : LEVEL_UNKNOWN;
}

// What a store's packet holds means nothing.
static const struct spe_source *source_of(const struct spe_record *record,
					  const struct spe_sources *sources)
{
	uint64_t number = record->payloads[SPE_DATA_SOURCE];

	if (!sources || !spe_has(record, SPE_DATA_SOURCE) ||
	    record->payloads[SPE_LOAD_STORE] & IS_STORE || number >= SPE_SOURCES_MAX)
		return NULL;
	return sources->list[number].is_listed ? &sources->list[number] : NULL;
}

// A CPU need not have every event, and those that it lacks are 0. So a bit that is clear counts
// only where another shows that it would have been set.
static void take_events(uint64_t events, struct memory_access *access)
{
	bool is_near = access->level == LEVEL_L1 || access->level == LEVEL_L2;

	if (events & (SPE_L1_ACCESS | SPE_L1_REFILL)) {
		access_tell(access, MEMORY_L1_ACCESS, true);
		access_tell(access, MEMORY_L1_MISS, events & SPE_L1_REFILL);
	}
	if (events & (SPE_TLB_ACCESS | SPE_TLB_WALK)) {
		access_tell(access, MEMORY_TLB_ACCESS, true);
		access_tell(access, MEMORY_TLB_MISS, events & SPE_TLB_WALK);
	}
	if (is_near || events & (SPE_LLC_ACCESS | SPE_LLC_MISS)) {
		access_tell(access, MEMORY_LLC_ACCESS, events & (SPE_LLC_ACCESS | SPE_LLC_MISS));
		access_tell(access, MEMORY_LLC_MISS, events & SPE_LLC_MISS);
	}
	if (is_near || events & SPE_REMOTE)
		access_tell(access, MEMORY_REMOTE, events & SPE_REMOTE);
	if (events & SPE_SNOOPED)
		access_tell(access, MEMORY_MODIFIED, events & SPE_MODIFIED);
}

static void take_data(const struct spe_record *record, const struct spe_sources *sources,
		      uint64_t events, struct memory_access *access)
{
	const struct spe_source *source = source_of(record, sources);

	take_operation(record->payloads[SPE_LOAD_STORE], access);
	access->address = spe_virtual_address(take(record, SPE_ADDRESS, MEMORY_ADDRESS, access));
	access->physical = take(record, SPE_PHYSICAL, MEMORY_PHYSICAL, access) & SPE_ADDRESS_BITS;
	access->data_source = take(record, SPE_DATA_SOURCE, MEMORY_DATA_SOURCE, access);
	access->level = source && !(events & SPE_REMOTE) ? source->level : level_by_events(events);
	take_events(events, access);
	if (!source || source->level == LEVEL_UNKNOWN)
		return;
	access_tell(access, MEMORY_REMOTE, access->level == LEVEL_REMOTE);
	if (sources->tells_modified)
		access_tell(access, MEMORY_MODIFIED, source->is_modified);
}

static void take_branch(const struct spe_record *record, uint64_t events,
			struct memory_access *access)
{
	access->op = MEMORY_OP_BRANCH;
	access->target = spe_virtual_address(take(record, SPE_TARGET, MEMORY_TARGET, access));
	if (!spe_has(record, SPE_EVENTS))
		return;
	access_tell(access, MEMORY_MISPREDICTED, events & SPE_MISPREDICTED);
	access_tell(access, MEMORY_TAKEN, !(events & SPE_NOT_TAKEN));
}

bool spe_access(const struct spe_record *record, const struct spe_sources *sources,
		struct memory_access *access)
{
	uint64_t events = spe_has(record, SPE_EVENTS) ? record->payloads[SPE_EVENTS] : 0;

	*access = EMPTY_ACCESS;
	if (spe_has(record, SPE_LOAD_STORE))
		take_data(record, sources, events, access);
	else if (spe_has(record, SPE_BRANCH))
		take_branch(record, events, access);
	else
		return false;
	access->ip = spe_virtual_address(take(record, SPE_PC, MEMORY_IP, access));
	access->latency = (uint32_t)take(record, SPE_LATENCY, MEMORY_LATENCY, access);
	access->issue_latency =
		(uint32_t)take(record, SPE_ISSUE_LATENCY, MEMORY_ISSUE_LATENCY, access);
	access->translation_latency =
		(uint32_t)take(record, SPE_TRANSLATION_LATENCY, MEMORY_TRANSLATION_LATENCY, access);
	return true;
}
