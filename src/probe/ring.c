#include "probe/ring.h"

#include "probe/kernel.h"
#include "probe/sequence.h"

// Some seconds. A spinning thread may be what keeps the recorder off the CPU.
enum {
	SPIN_ROUNDS_MAX = 1 << 22
};

// These two are atomic against signals, which is all that a ring's one writer needs.
static bool exchange_slot(struct slot *slot, struct slot expected, struct slot wanted)
{
	bool equal;

	__asm__ volatile("cmpxchg16b %1"
			 : "=@ccz"(equal), "+m"(*slot), "+a"(expected.low), "+d"(expected.high)
			 : "b"(wanted.low), "c"(wanted.high)
			 : "memory");
	return equal;
}

static bool exchange_head(struct ring_head *head, uint64_t expected, uint64_t wanted)
{
	bool equal;

	__asm__ volatile("cmpxchg %3, %1"
			 : "=@ccz"(equal), "+m"(head->position), "+a"(expected)
			 : "r"(wanted)
			 : "memory");
	return equal;
}

// Stores the slot `index` places past `head`, unless a signal handler has moved the head.
static bool put_slot(struct writer *writer, uint64_t head, uint32_t index, struct slot value)
{
	uint64_t offset = (head + index * sizeof(value)) & writer->mask;
	struct slot *slot = &writer->slots[offset / sizeof(value)];
	struct slot old = { SHARED_LOAD(slot->low), SHARED_LOAD(slot->high) };

	return SHARED_LOAD(head_of(writer)->position) == head && exchange_slot(slot, old, value);
}

static uint64_t capacity(const struct writer *writer)
{
	return ring_size(ring_of(writer)) - RING_RESERVE;
}

bool ring_append(struct writer *writer, struct entry entry)
{
	for (;;) {
		uint64_t tail = SHARED_LOAD(tail_of(writer)->position);
		uint64_t head = SHARED_LOAD(head_of(writer)->position);

		if (head - tail >= capacity(writer))
			return false;
		bool whole =
			put_slot(writer, head, 0, slot_make(entry.word, entry.sp, clock_ticks()));

		for (uint32_t i = 0; whole && i < entry.payload_slots; i++)
			whole = put_slot(writer, head, i + 1, entry.payload[i]);
		if (whole && exchange_head(head_of(writer), head,
					   head + (entry.payload_slots + 1) * sizeof(struct slot)))
			return true;
	}
}

void ring_open_gate(struct writer *writer)
{
	uint32_t *asleep = &home()->pool.control.asleep;
	uint64_t tail = SHARED_LOAD(tail_of(writer)->position), backlog = ring_backlog(writer);
	uint64_t stride = ring_size(ring_of(writer)) / 4;

	if (backlog >= stride && SHARED_LOAD(*asleep) && SHARED_SWAP(*asleep, 0))
		kernel_ring_doorbell();
	writer->sequence = sequence_field();
	// The gate can only read the TSC.
	if (home()->config.clock_gettime || home()->state.coarse)
		writer->limit = 0;
	else if (backlog < capacity(writer) - stride)
		writer->limit = tail + backlog + stride;
	else
		writer->limit = tail + capacity(writer);
}

// After the program overwrote the pool, the recorder may have taken back a ring that is in use.
static void insist_on_claim(const struct writer *writer)
{
	__atomic_fetch_or(&home()->pool.control.claimed[ring_of(writer) / 64],
			  UINT64_C(1) << ring_of(writer) % 64, __ATOMIC_SEQ_CST);
}

bool ring_wait(struct writer *writer, uint64_t backlog)
{
	const uint32_t *tail = (const uint32_t *)&tail_of(writer)->position;
	union record_payload stall = { .value = { clock_ticks() } };

	for (uint32_t spins = 0;;) {
		uint32_t seen = SHARED_LOAD(*tail);

		if (ring_backlog(writer) <= backlog)
			break;
		if (!recorder_alive() || spins > SPIN_ROUNDS_MAX)
			return false;
		insist_on_claim(writer);
		SHARED_SWAP(head_of(writer)->waiting, 1);
		kernel_ring_doorbell();
		spins += !kernel_pause(tail, seen);
	}
	ring_append(writer, RECORD_ENTRY(RECORD_STALL, stall, value));
	return true;
}

bool ring_ask(struct writer *writer, struct entry request)
{
	bool answered = true;

	SHARED_ADD(writer->asking, 1);
	while (answered && !ring_append(writer, request))
		answered = ring_wait(writer, 0);
	answered = answered && ring_wait(writer, 0);
	SHARED_ADD(writer->asking, -1);
	return answered;
}
