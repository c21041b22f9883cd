#include "probe/ring.h"

#include "probe/kernel.h"
#include "probe/patience.h"
#include "probe/sequence.h"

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

static bool await_backlog(struct writer *writer, uint64_t backlog, bool may_give_up)
{
	const uint32_t *tail = (const uint32_t *)&tail_of(writer)->position;
	struct patience patience = patience_begin();
	const union record_payload stall = { .value = { patience.start_ticks } };
	bool is_read;

	for (;;) {
		uint32_t seen = SHARED_LOAD(*tail);

		is_read = ring_backlog(writer) <= backlog;
		if (is_read || (may_give_up ? patience_is_over(&patience) : !recorder_alive()))
			break;
		insist_on_claim(writer);
		SHARED_SWAP(head_of(writer)->waiting, 1);
		patience_pause(&patience, tail, seen);
	}
	if (is_read || patience.spins || patience.sleeps)
		ring_append(writer, RECORD_ENTRY(RECORD_STALL, stall, value));
	return is_read;
}

bool ring_wait(struct writer *writer, uint64_t backlog)
{
	return await_backlog(writer, backlog, true);
}

static enum request_fate offer(struct writer *writer, struct entry request)
{
	uint32_t ticket = SHARED_ADD(writer->last_ticket, 2) + 2;
	// That of a request which a signal handler has interrupted.
	uint32_t outer = SHARED_SWAP(head_of(writer)->ticket, ticket);
	bool is_written;

	request.sp = ticket;
	while (!(is_written = ring_append(writer, request)) && ring_wait(writer, 0))
		continue;
	bool is_read = is_written && ring_wait(writer, 0);

	if (SHARED_SWAP(head_of(writer)->ticket, outer) != (ticket | TICKET_TAKEN))
		return is_written ? REQUEST_WITHDRAWN : REQUEST_UNWRITTEN;
	// The recorder counts on our standing still, however long it takes.
	return is_read || await_backlog(writer, 0, false) ? REQUEST_ANSWERED : REQUEST_WITHDRAWN;
}

enum request_fate ring_ask(struct writer *writer, struct entry request)
{
	if (recorder_is_held_up())
		return ring_append(writer, request) ? REQUEST_WITHDRAWN : REQUEST_UNWRITTEN;
	SHARED_ADD(writer->asking, 1);
	enum request_fate fate = offer(writer, request);

	SHARED_ADD(writer->asking, -1);
	return fate;
}
