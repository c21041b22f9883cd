// A system call as the kernel saw it: raw numbers, and copies of what its pointers led to.
// These numbers are part of the file format.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

enum {
	SYSCALL_ARGUMENTS = 6
};

enum syscall_abi {
	ABI_X86_64,
	ABI_I386,
	ABI_AARCH64,
	ABI_ARM, // 32-bit, whose calls weft cannot name
	SYSCALL_ABIS,
};

static inline bool abi_is_32_bit(unsigned abi)
{
	return abi == ABI_I386 || abi == ABI_ARM;
}

static inline bool abi_is_arm(unsigned abi)
{
	return abi == ABI_AARCH64 || abi == ABI_ARM;
}

// "x86_64", "i386", "aarch64" or "arm".
const char *abi_name(enum syscall_abi abi);

enum syscall_flag {
	SYSCALL_NO_RESULT = 1 << 0,     // it never returns, like exit, or the recording ended first
	SYSCALL_BEGAN_EARLIER = 1 << 1, // than weft attached, so its time starts there
};

// A run of captures: each is a slot, a state, a u32 size and that many bytes.
struct captures {
	const uint8_t *bytes;
	size_t size;
};

struct syscall {
	uint32_t number;
	uint8_t abi;   // an enum syscall_abi
	uint8_t flags; // of enum syscall_flag
	uint64_t arguments[SYSCALL_ARGUMENTS];
	int64_t result; // -4095 to -1 is an error, the kernel's own restart codes included
	struct captures captures;
};

// What a user's BPF program emitted apart from any system call.
struct custom_event {
	const char *name;
	struct captures fields;
};

// A string comes without its NUL, and an array of strings as strings that each end in one.
enum capture_slot {
	SLOT_INPUT = 0,        // plus the argument's index: what it pointed to as the call began
	SLOT_OUTPUT = 8,       // likewise, as the call ended
	SLOT_PATH = 16,        // likewise, the file that a descriptor stood for
	SLOT_RESULT_PATH = 24, // the file that the result stands for
	SLOT_PEER = 25,        // the socket address in a msghdr
	// A user's field: its name, a NUL, and its value as text. A system call that has any shows
	// them in place of its arguments.
	SLOT_NUMBER_FIELD = 26, // in decimal, as JSON has it
	SLOT_TEXT_FIELD = 27,
	SLOT_WORD_FIELD = 28, // shown without quotes, as an address or an enumerator is
};

enum capture_state {
	CAPTURE_WHOLE,
	CAPTURE_TRUNCATED,
	CAPTURE_UNREADABLE, // it has no bytes
};

struct capture {
	uint8_t slot, state;
	uint32_t size;
	const uint8_t *bytes; // not aligned
};

void captures_put(struct buffer *captures, struct capture capture);

// Takes the first capture off `rest`. False at the end, or where the bytes are cut short.
bool captures_next(struct captures *rest, struct capture *capture);

bool captures_find(struct captures captures, unsigned slot, struct capture *capture);

static inline bool syscall_failed(const struct syscall *call)
{
	return !(call->flags & SYSCALL_NO_RESULT) && call->result < 0 && call->result >= -4095;
}
