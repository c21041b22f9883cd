#include "memory/data_source.h"

#include <linux/perf_event.h>

#include "memory/facts.h"

// Newer than some systems' headers.
enum {
	NUMBER_L2_MISS_BUFFER = 5,
	NUMBER_MEMORY_SIDE_CACHE = 6,
	NUMBER_L0 = 7,
	NUMBER_CXL = 9,
	SNOOPX_PEER = 2,
	HOPS_SHIFT = 43,
	HOPS_SAME_NODE = 1,
};

// A level may be given as bits, as a number, or as both.
struct parts {
	unsigned bits, number, snoop, more_snoop, hops;
	bool is_remote;
};

static unsigned part(uint64_t word, unsigned shift, unsigned width)
{
	return word >> shift & ((1U << width) - 1);
}

enum memory_op data_source_op(uint64_t word)
{
	if (word & PERF_MEM_OP_LOAD)
		return word & PERF_MEM_OP_STORE ? MEMORY_OP_UPDATE : MEMORY_OP_LOAD;
	return word & PERF_MEM_OP_STORE ? MEMORY_OP_STORE : MEMORY_OP_UNKNOWN;
}

static struct parts parts_of(uint64_t word, enum memory_route route)
{
	struct parts parts = {
		part(word, PERF_MEM_LVL_SHIFT, 14),  part(word, PERF_MEM_LVLNUM_SHIFT, 4),
		part(word, PERF_MEM_SNOOP_SHIFT, 5), part(word, PERF_MEM_SNOOPX_SHIFT, 2),
		part(word, HOPS_SHIFT, 3),
	};

	// Before it counted hops, AMD's driver gave this to another cache of the same node.
	if (route == ROUTE_IBS && parts.bits & PERF_MEM_LVL_REM_CCE1 && !parts.hops)
		parts.hops = HOPS_SAME_NODE;
	parts.is_remote = parts.hops != HOPS_SAME_NODE &&
			  (part(word, PERF_MEM_REMOTE_SHIFT, 1) ||
			   parts.bits & (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 |
					 PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2));
	return parts;
}

// The level that the word names, whether that was hit or missed.
static enum memory_level named_level(const struct parts *parts)
{
	static const uint8_t by_number[16] = {
		[NUMBER_L0] = LEVEL_L1,
		[PERF_MEM_LVLNUM_L1] = LEVEL_L1,
		[PERF_MEM_LVLNUM_LFB] = LEVEL_FILL_BUFFER,
		[NUMBER_L2_MISS_BUFFER] = LEVEL_FILL_BUFFER,
		[PERF_MEM_LVLNUM_L2] = LEVEL_L2,
		[PERF_MEM_LVLNUM_L3] = LEVEL_L3,
		[PERF_MEM_LVLNUM_RAM] = LEVEL_DRAM,
	};

	if (by_number[parts->number])
		return by_number[parts->number];
	return parts->bits & PERF_MEM_LVL_LOC_RAM ? LEVEL_DRAM
	       : parts->bits & PERF_MEM_LVL_L3    ? LEVEL_L3
	       : parts->bits & PERF_MEM_LVL_L2    ? LEVEL_L2
	       : parts->bits & PERF_MEM_LVL_LFB   ? LEVEL_FILL_BUFFER
	       : parts->bits & PERF_MEM_LVL_L1    ? LEVEL_L1
						  : LEVEL_UNKNOWN;
}

static enum memory_level level_of_hit(const struct parts *parts)
{
	enum memory_level level = named_level(parts);
	bool is_snooped = parts->snoop & PERF_MEM_SNOOP_HITM ||
			  parts->more_snoop & (PERF_MEM_SNOOPX_FWD | SNOOPX_PEER);
	// Zen 2 and 3 name their own L3 and the near caches at once.
	bool is_own_l3 = parts->bits & PERF_MEM_LVL_L3 && parts->bits & PERF_MEM_LVL_REM_CCE1;

	if (parts->is_remote)
		return LEVEL_REMOTE;
	if (level == LEVEL_L1 || level == LEVEL_FILL_BUFFER || level == LEVEL_DRAM)
		return level;
	return is_snooped || (parts->hops == HOPS_SAME_NODE && !is_own_l3) ? LEVEL_PEER : level;
}

static bool is_past_the_caches(const struct parts *parts)
{
	return parts->number == PERF_MEM_LVLNUM_L4 || parts->number == NUMBER_MEMORY_SIDE_CACHE ||
	       parts->number == NUMBER_CXL || parts->number == PERF_MEM_LVLNUM_PMEM;
}

static void take_hit(const struct parts *parts, struct memory_access *access)
{
	enum memory_level level = access->level = level_of_hit(parts);
	bool is_far = level == LEVEL_DRAM || level == LEVEL_REMOTE || is_past_the_caches(parts);

	if (level == LEVEL_UNKNOWN && !is_far)
		return;
	access_tell(access, MEMORY_L1_ACCESS, true);
	access_tell(access, MEMORY_L1_MISS, level != LEVEL_L1);
	// A fill buffer waits for data from anywhere.
	if (level == LEVEL_FILL_BUFFER)
		return;
	access_tell(access, MEMORY_REMOTE, level == LEVEL_REMOTE);
	if (level == LEVEL_PEER)
		return;
	access_tell(access, MEMORY_LLC_ACCESS, is_far || level == LEVEL_L3);
	access_tell(access, MEMORY_LLC_MISS, is_far);
}

static void take_miss(enum memory_level missed, struct memory_access *access)
{
	if (missed != LEVEL_UNKNOWN)
		access_tell(access, MEMORY_L1_ACCESS | MEMORY_L1_MISS, true);
	if (missed == LEVEL_L3)
		access_tell(access, MEMORY_LLC_ACCESS | MEMORY_LLC_MISS, true);
}

void data_source_describe(uint64_t word, enum memory_route route, struct memory_access *access)
{
	const struct parts parts = parts_of(word, route);
	unsigned tlb = part(word, PERF_MEM_TLB_SHIFT, 7), lock = part(word, PERF_MEM_LOCK_SHIFT, 2);

	access->data_source = word;
	access->known |= MEMORY_DATA_SOURCE;
	access->op = data_source_op(word);
	if ((parts.bits & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS)
		take_miss(named_level(&parts), access);
	else
		take_hit(&parts, access);
	if (tlb & (PERF_MEM_TLB_HIT | PERF_MEM_TLB_MISS)) {
		access_tell(access, MEMORY_TLB_ACCESS, true);
		access_tell(access, MEMORY_TLB_MISS, tlb & PERF_MEM_TLB_MISS);
	}
	if (parts.snoop & ~(unsigned)PERF_MEM_SNOOP_NA)
		access_tell(access, MEMORY_MODIFIED, parts.snoop & PERF_MEM_SNOOP_HITM);
	// Only Intel's driver leaves this part empty to say no.
	if (lock & PERF_MEM_LOCK_LOCKED || (route == ROUTE_PEBS && !lock && access->op))
		access_tell(access, MEMORY_LOCKED, lock);
}
