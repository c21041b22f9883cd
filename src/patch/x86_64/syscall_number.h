// Works out what %eax may hold at a `syscall`, by following it back through the code.
#pragma once

#include "patch/x86_64/code.h"

struct syscall_number {
	const char *hooked_name; // of a constant that needs the hook, or NULL
	bool is_stackless;       // it may be exit or rt_sigreturn, which must not be hooked
	bool is_first_argument;
	bool is_cancellable; // the C library's routine for calls at which a thread may be cancelled
	bool is_unknown;
};

// The name of a system call that needs the hook, or NULL for any other.
const char *hooked_syscall_name(uint64_t number);

// The code's arrivals must have been found.
struct syscall_number syscall_number_at(const struct code *code, uint32_t index);
