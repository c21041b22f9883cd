// The memory that a program shares with the recorder: a pool of rings, one writer each.
//
// A thread starts on a small ring and moves to a large one when it outruns the recorder, so
// thousands of threads fit in little address space. A huge one outlasts the recorder's losing its
// CPU for a few time slices. A forked child shares its parent's pool.
// Neither side trusts what it reads here. Positions count bytes and never wrap.
#pragma once

#include <stdint.h>

#include "probe/records.h"

enum {
	PROBE_PAGE = 4096,
	RING_COUNT = 2048, // ring 0 is never used: its number means "none"
	FIRST_LARGE_RING = RING_COUNT - 32,
	FIRST_HUGE_RING = RING_COUNT - 2,
	SMALL_RING_SIZE = 32 << 10,
	LARGE_RING_SIZE = 2 << 20,
	HUGE_RING_SIZE = 16 << 20,
	// A ring with less room than this is full, whatever is being written.
	RING_RESERVE = 2 * (RECORD_PAYLOAD_SLOTS_MAX + 1) * sizeof(struct slot),
};

static inline uint64_t page_down(uint64_t address)
{
	return address & -(uint64_t)PROBE_PAGE;
}

static inline uint64_t page_up(uint64_t address)
{
	return page_down(address + PROBE_PAGE - 1);
}

// A request bears an even ticket, which its writer offers in the ring's head while it waits. The
// recorder takes it up by adding this bit, and the writer withdraws it by replacing the ticket.
// Both are atomic, so only one of them happens.
enum {
	TICKET_NONE = 0,
	TICKET_TAKEN = 1,
};

struct ring_head {
	uint64_t position; // moving it commits an event
	uint64_t lost;
	uint32_t waiting; // the writer sleeps on the tail
	uint32_t ticket;
} __attribute__((aligned(64)));

struct ring_tail {
	uint64_t position;
	uint32_t generation;  // changes when the recorder takes the ring back
	uint32_t should_grow; // so that the recorder can wake less often
} __attribute__((aligned(64)));

enum pool_mode {
	POOL_QUIET = 1,  // some process has a seccomp filter, so its probe makes no system calls
	POOL_COARSE = 2, // some process may not read the clock, and uses `now` instead
};

struct pool_control {
	// A robust futex that holds the recorder's thread id; the kernel changes it at its death.
	uint32_t recorder;
	uint32_t asleep; // the recorder is not polling, and wants the doorbell rung
	uint32_t sweeps; // how often it has looked for the rings of dead threads
	uint64_t now __attribute__((aligned(64)));

	uint32_t doorbell __attribute__((aligned(64)));
	uint32_t wants_rings;
	uint32_t modes;
	uint64_t lost_without_ring;
	uint64_t missed_execs, missed_libraries;
	uint32_t is_held_up; // a probe has lost patience since the recorder's last round
	uint64_t claimed[RING_COUNT / 64] __attribute__((aligned(64)));
} __attribute__((aligned(PROBE_PAGE)));

struct pool {
	struct pool_control control;
	struct ring_head heads[RING_COUNT];
	struct ring_tail tails[RING_COUNT];
	uint8_t small_rings[FIRST_LARGE_RING][SMALL_RING_SIZE];
	uint8_t large_rings[FIRST_HUGE_RING - FIRST_LARGE_RING][LARGE_RING_SIZE];
	uint8_t huge_rings[RING_COUNT - FIRST_HUGE_RING][HUGE_RING_SIZE];
};

static inline uint32_t ring_size(uint32_t ring)
{
	if (ring >= FIRST_HUGE_RING)
		return HUGE_RING_SIZE;
	return ring < FIRST_LARGE_RING ? SMALL_RING_SIZE : LARGE_RING_SIZE;
}

static inline struct slot *ring_slots(struct pool *pool, uint32_t ring)
{
	if (ring >= FIRST_HUGE_RING)
		return (struct slot *)pool->huge_rings[ring - FIRST_HUGE_RING];
	return (struct slot *)(ring < FIRST_LARGE_RING
				       ? pool->small_rings[ring]
				       : pool->large_rings[ring - FIRST_LARGE_RING]);
}

// Turns a position into the offset of a whole slot, whatever the position is.
static inline uint32_t ring_mask(uint32_t ring)
{
	return ring_size(ring) - (uint32_t)sizeof(struct slot);
}

#define SHARED_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SHARED_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define SHARED_ADD(field, amount) __atomic_fetch_add(&(field), amount, __ATOMIC_SEQ_CST)
#define SHARED_SWAP(field, value) __atomic_exchange_n(&(field), value, __ATOMIC_SEQ_CST)
