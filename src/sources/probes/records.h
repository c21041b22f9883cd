// What the probes' BPF programs and the recorder share.
#pragma once

#include "sources/kernel/records.h"

enum {
	PROBE_WORDS = 6,
	PROBE_STRINGS = 2, // of one call
	PROBE_STRING_SIZE = 128,
	TRAMPOLINE_WORDS_MAX = 12,
};

enum probe_context {
	CONTEXT_THREAD,
	CONTEXT_SOFTIRQ,
	CONTEXT_INTERRUPT,
	PROBE_CONTEXTS,
};

// One for each probe, in an array that the recorder changes as it goes.
struct probe_settings {
	__u64 address;
	__u8 is_on;
	__u8 wants_values;
	__u8 string_words[PROBE_STRINGS]; // PROBE_WORDS for none
};

// A trampoline's programs are loaded anew for each function, with these as constants.
struct trampoline_constants {
	__u32 probe;
	__u8 argument_words;
	__u8 result_word; // the same, or more than TRAMPOLINE_WORDS_MAX if there is no result
};

enum hit_kind {
	HIT_ENTERED,
	HIT_ENTERED_WITH_VALUES, // which fill the next slots
	HIT_RETURNED,
	// Comes before a task's first hit, and after a loss. The value is its pid and tid, high and
	// low, and the frame the number of hits that it has lost.
	HIT_INTRODUCED,
};

// One slot of the ring.
struct probe_record {
	__u32 sequence; // its position plus 1, which is written last
	__u32 who;      // the task's id in the first pid namespace, or in an interrupt the CPU
	__u64 time_ns;
	__u64 value; // the function's return address, or its result
	__u32 frame; // the low half of the stack pointer at its entry
	__u16 probe;
	__u8 kind;    // an enum hit_kind
	__u8 context; // an enum probe_context
};

struct probe_string {
	__s64 size; // with its NUL; negative if it is unreadable, and 0 if it is not in the kernel
	char text[PROBE_STRING_SIZE + 2]; // one more is read, to tell a string that just fits
};

// An entry whose arguments are wanted.
struct probe_values_record {
	struct probe_record entry;
	__u64 words[PROBE_WORDS];
	struct probe_string strings[PROBE_STRINGS];
};

enum {
	VALUES_RECORD_SLOTS =
		(sizeof(struct probe_values_record) + sizeof(struct probe_record) - 1) /
		sizeof(struct probe_record),
	PROBE_RING_SLOTS = 1 << 19,
	// Writers look for room before they take it, so some must be left over.
	PROBE_RING_ROOM = PROBE_RING_SLOTS / 8 * 7,
	KNOWN_TASK_SLOTS = 1 << 11, // so that an instruction's offset reaches past them
};

// The kernel's ring buffer and its task storage would cost as much as all the rest of a hit.
struct probe_ring {
	__u64 head __attribute__((aligned(64))); // in slots, and it never wraps
	__u64 tail __attribute__((aligned(64)));
	__u64 lost;
	__u8 is_open; // from the start of the recording to its end
	// What tells apart a task that is traced, and has been introduced; by its id.
	__u64 known_tasks[KNOWN_TASK_SLOTS] __attribute__((aligned(64)));
	struct probe_record
		slots[PROBE_RING_SLOTS + VALUES_RECORD_SLOTS]; // a record is never split
};
