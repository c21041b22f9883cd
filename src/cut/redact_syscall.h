// What a redacted trace keeps of a system call, and of the fields of a user's BPF program.
#pragma once

#include "trace/syscall.h"

// No kernel of 64 bits has an address this low.
static inline bool is_user_address(uint64_t address)
{
	return address >> 48 == 0;
}

// What these two return points into `captures`, which they empty first.
struct syscall redact_syscall(struct buffer *captures, const struct syscall *call);
struct captures redact_fields(struct buffer *captures, struct captures fields);
