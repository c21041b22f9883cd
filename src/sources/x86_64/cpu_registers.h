// For the BPF programs: where x86-64 keeps a system call.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "sources/kernel/records.h"

enum {
	NUMBER_EXECVE = 59,
	STATUS_32_BIT_CALL = 2, // TS_COMPAT
};

struct pt_regs {
	unsigned long r12, bp, bx, r10, r9, r8, cx, dx, si, di, ax, orig_ax, ip, sp;
} __attribute__((preserve_access_index));

struct thread_info {
	__u32 status;
} __attribute__((preserve_access_index));

static __always_inline bool is_in_call(const struct pt_regs *registers)
{
	return (long)registers->orig_ax >= 0;
}

// Whether weft's probe made the call; see probe/own_calls.h.
static __always_inline bool is_own_call(const struct pt_regs *registers, __u64 key)
{
	return registers->r12 == (registers->ip ^ key);
}

static __always_inline void read_call(struct kernel_call *call, const struct thread_info *thread,
				      const struct pt_regs *registers)
{
	__u64 *arguments = call->arguments;

	call->number = registers->orig_ax;
	call->is_32_bit = !!(thread->status & STATUS_32_BIT_CALL);
	if (call->is_32_bit) {
		arguments[0] = (__u32)registers->bx;
		arguments[1] = (__u32)registers->cx;
		arguments[2] = (__u32)registers->dx;
		arguments[3] = (__u32)registers->si;
		arguments[4] = (__u32)registers->di;
		arguments[5] = (__u32)registers->bp;
		// Merged with the other branch, the loads would go through computed pointers.
		asm volatile("" ::: "memory");
	} else {
		arguments[0] = registers->di;
		arguments[1] = registers->si;
		arguments[2] = registers->dx;
		arguments[3] = registers->r10;
		arguments[4] = registers->r8;
		arguments[5] = registers->r9;
	}
}
