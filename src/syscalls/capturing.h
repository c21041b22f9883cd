// Which system calls a recording wants, and what it copies for each.
#pragma once

#include "base/error.h"
#include "syscalls/capture_rule.h"
#include "trace/syscall.h"

// All zeroes chooses every call, and copies no buffers.
struct syscall_choice {
	bool is_narrowed;
	bool wants_unknown; // numbers that have no name
	bool wants_foreign; // the calls of 32-bit Arm, any of which may be one that was chosen
	bool wanted[SYSCALL_ABIS][CAPTURED_NUMBER_LIMIT];
	uint64_t buffer_size; // of each read or write, at most CAPTURE_SIZE_LIMIT
	bool with_paths;      // of descriptors
};

// Applies one -e LIST.
struct error *syscall_choice_add(struct syscall_choice *choice, const char *list);

// `number` may be any.
struct capture_rules syscall_capture_rules(const struct syscall_choice *choice,
					   enum syscall_abi abi, uint32_t number);

// Whether a list has chosen some call that the ABI has.
bool syscall_choice_names_any(const struct syscall_choice *choice, enum syscall_abi abi);
