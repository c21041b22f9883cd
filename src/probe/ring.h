// Writing to a ring, and waiting for the recorder to read it.
#pragma once

#include "probe/inside.h"

#pragma GCC visibility push(hidden)

// One event or record, before it has a time.
struct entry {
	uint32_t word;
	uint64_t sp;
	const struct slot *payload;
	uint32_t payload_slots;
};

#define RECORD_ENTRY(type, payload, member)                                                        \
	record_entry(type, (payload).slots,                                                        \
		     (sizeof((payload).member) + sizeof(struct slot) - 1) / sizeof(struct slot))

static inline struct entry record_entry(enum record_type type, const struct slot *payload,
					uint32_t slots)
{
	return (struct entry){ record_word(type, slots), 0, payload, slots };
}

static inline uint32_t ring_of(const struct writer *writer)
{
	return (uint32_t)(writer - home()->writers);
}

static inline struct ring_head *head_of(const struct writer *writer)
{
	return &home()->pool.heads[ring_of(writer)];
}

static inline struct ring_tail *tail_of(const struct writer *writer)
{
	return &home()->pool.tails[ring_of(writer)];
}

// Bytes that the recorder has yet to read.
static inline uint64_t ring_backlog(const struct writer *writer)
{
	uint64_t tail = SHARED_LOAD(tail_of(writer)->position);

	return SHARED_LOAD(head_of(writer)->position) - tail;
}

// False if the ring is full.
bool ring_append(struct writer *writer, struct entry entry);

// Lets the gate write for a while, and wakes the recorder if it is needed.
void ring_open_gate(struct writer *writer);

// Waits until at most `backlog` bytes are unread, and records the wait. False if the recorder
// is gone, or the thread's patience is over.
bool ring_wait(struct writer *writer, uint64_t backlog);

enum request_fate {
	REQUEST_UNWRITTEN,
	REQUEST_WITHDRAWN, // the recorder will read it, and not carry it out
	REQUEST_ANSWERED,
};

// Writes a request, and waits for the recorder to carry it out.
enum request_fate ring_ask(struct writer *writer, struct entry request);

#pragma GCC visibility pop
