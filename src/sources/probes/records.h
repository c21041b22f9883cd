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
	__u8 has_result;
};

// KERNEL_PROBE_ENTERED and KERNEL_PROBE_RETURNED. In an interrupt the header's ids mean nothing.
struct probe_record {
	struct kernel_record header;
	__u32 probe;
	__u16 cpu;     // only in an interrupt
	__u16 context; // an enum probe_context
	__u64 frame;   // where the function's return address is
	__u64 value;   // that address, or the result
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
