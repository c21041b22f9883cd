// What a cut adds to a system call. These numbers are part of the file format.
#pragma once

// They go on from `enum syscall_flag`.
enum {
	SYSCALL_CUT_AT_START = 1 << 2,
	SYSCALL_CUT_AT_END = 1 << 3,
	SYSCALL_RESULT_REDACTED = 1 << 4, // so it has SYSCALL_NO_RESULT, though it did return
};

// A u64: how long a call with either of the first two flags lasted in all.
#define SLOT_WHOLE_DURATION 29
