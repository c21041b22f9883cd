// For the BPF programs: where aarch64 keeps a system call.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "sources/kernel/records.h"

enum {
	NUMBER_EXECVE = 221,
	STATE_IS_32_BIT = 0x10, // PSR_MODE32_BIT
};

struct pt_regs {
	__u64 regs[31], sp, pstate, orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

struct thread_info {
	__u64 preempt_count; // in its low half
} __attribute__((preserve_access_index));

static __always_inline bool is_in_call(const struct pt_regs *registers)
{
	return registers->syscallno >= 0;
}

// No probe runs in the program.
static __always_inline bool is_own_call(const struct pt_regs *registers, __u64 key)
{
	return false;
}

static __always_inline void read_call(struct kernel_call *call, const struct thread_info *thread,
				      const struct pt_regs *registers)
{
	call->number = registers->syscallno;
	call->is_32_bit = !!(registers->pstate & STATE_IS_32_BIT);
	const __u64 bits = call->is_32_bit ? 0xffffffff : ~0ULL;

	// By the call's end, the first register holds its result.
	call->arguments[0] = registers->orig_x0 & bits;
	call->arguments[1] = registers->regs[1] & bits;
	call->arguments[2] = registers->regs[2] & bits;
	call->arguments[3] = registers->regs[3] & bits;
	call->arguments[4] = registers->regs[4] & bits;
	call->arguments[5] = registers->regs[5] & bits;
}
