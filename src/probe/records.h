// What the probe writes into a ring: 16-byte slots. A call's event is one slot. Anything else is
// a record: one slot that gives its type and length, then that many slots of payload.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	SLOT_TICK_BITS = 48, // the recorder restores the rest from its own clock
	RECORD_PAYLOAD_SLOTS_MAX = 127,
};

struct slot {
	uint64_t low;  // word << 32 | ticks 0..31
	uint64_t high; // stack pointer << 16 | ticks 32..47
} __attribute__((aligned(16)));

static inline struct slot slot_make(uint32_t word, uint64_t sp, uint64_t ticks)
{
	return (struct slot){ (uint64_t)word << 32 | (uint32_t)ticks,
			      sp << 16 | (uint16_t)(ticks >> 32) };
}

static inline uint32_t slot_word(struct slot slot)
{
	return (uint32_t)(slot.low >> 32);
}

static inline uint64_t slot_sp(struct slot slot)
{
	return slot.high >> 16;
}

// Bits above SLOT_TICK_BITS are meaningless.
static inline uint64_t slot_ticks(struct slot slot)
{
	return slot.high << 32 | (uint32_t)slot.low;
}

enum record_type {
	RECORD_BEGIN,           // struct record_begin: the first in every ring
	RECORD_STALL,           // struct record_value: the ticks at which the wait began
	RECORD_LOST,            // struct record_value: the ring's running total
	RECORD_LANDING,         // none: the thread goes on at the slot's stack pointer
	RECORD_COROUTINE_STACK, // struct record_stack
	RECORD_SIGNAL_STACK,    // struct record_stack, empty when it is switched off
	RECORD_NAME,            // struct record_name
	RECORD_EXIT,            // struct record_value: the process's status
	RECORD_VALUES,          // an event with its arguments or result: see recipe.h
	RECORD_TEXT,            // struct record_text, up to its NUL: a mark
	RECORD_SNAPSHOT,        // none
	// Requests: the thread waits until the ring's tail has passed them. A ticket stands in for
	// the stack pointer.
	RECORD_ASK_IDENTIFY, // none
	RECORD_ASK_PATCH,    // none
	RECORD_ASK_SEIZE,    // struct record_exec
	RECORD_ASK_RELEASE,  // none
	RECORD_TYPES,
};

// Site words never reach this, and stray bytes seldom match it.
#define RECORD_MARK UINT32_C(0xa5e70000)

static inline uint32_t record_word(enum record_type type, uint32_t payload_slots)
{
	return RECORD_MARK | (uint32_t)type << 8 | payload_slots;
}

static inline bool word_is_record(uint32_t word)
{
	return word >> 16 == RECORD_MARK >> 16 && (uint8_t)(word >> 8) < RECORD_TYPES &&
	       (uint8_t)word <= RECORD_PAYLOAD_SLOTS_MAX;
}

static inline enum record_type record_type_of(uint32_t word)
{
	return (enum record_type)(uint8_t)(word >> 8);
}

static inline uint32_t record_payload_slots(uint32_t word)
{
	return (uint8_t)word;
}

// Ids are as the thread sees them, in its own pid namespace.
struct record_begin {
	int32_t pid, tid;
	int32_t parent_pid;     // of a process that has just been forked, else 0
	uint16_t previous_ring; // the smaller ring that this one replaces, or 0
	uint16_t foreign_ids;   // the pid namespace may not be the recorder's
	uint64_t thread_pointer;
	uint64_t stack_size; // beneath the thread pointer, or 0 if unknown
};

struct record_value {
	uint64_t value;
};

struct record_stack {
	uint64_t low, size;
};

struct record_name {
	char text[16];
};

enum {
	RECORD_TEXT_MAX = 500
};

struct record_text {
	bool truncated;
	char text[RECORD_TEXT_MAX + 1];
} __attribute__((aligned(sizeof(struct slot))));

struct record_exec {
	uint64_t path; // an address in the program
	int32_t directory_fd;
};

union record_payload {
	struct record_begin begin;
	struct record_value value;
	struct record_stack stack;
	struct record_name name;
	struct record_exec exec;
	struct slot slots[2];
};
