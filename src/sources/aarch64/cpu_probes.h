// For the BPF programs: what a kernel probe finds on aarch64.
#pragma once

#include "sources/kernel/bpf/tasks.h"

enum {
	BREAKPOINT_IS_LIKE_NMI = false,
	// How far into its function the call of a trampoline may end.
	TRAMPOLINE_CALL_REACH = 16,
	STACK_ALIGNMENT = 16,
};

// What a trampoline pushes first, just beneath its function's stack pointer.
struct trampoline_top {
	__u64 own_frame_pointer, into_function;
	__u64 frame_pointer, parent;
};

static __always_inline int preempt_count(const struct task_struct *task)
{
	return (int)task->thread_info.preempt_count;
}

// Above the arguments lie the result, two saved registers, and padding.
static __always_inline __u64 trampoline_top(const __u64 *words, __u32 argument_words)
{
	__u64 end = as_number(words) + (argument_words + 3) * sizeof(*words);

	return (end + STACK_ALIGNMENT - 1) & -(__u64)STACK_ALIGNMENT;
}

static __always_inline __u64 trampoline_frame(const __u64 *words, __u32 argument_words)
{
	return trampoline_top(words, argument_words) + sizeof(struct trampoline_top);
}

// 0 if the kernel lays out its trampolines in some other way.
static __always_inline __u64 trampoline_parent(const __u64 *words, __u32 argument_words,
					       __u64 function)
{
	struct trampoline_top top;

	bpf_probe_read_kernel(&top, sizeof(top),
			      (const void *)trampoline_top(words, argument_words));
	return top.into_function - function < TRAMPOLINE_CALL_REACH ? top.parent : 0;
}

static __always_inline __u64 parent_at_entry(const struct pt_regs *registers)
{
	return registers->regs[30];
}

static __always_inline void copy_argument_registers(__u64 *words, const struct pt_regs *registers)
{
	words[0] = registers->regs[0];
	words[1] = registers->regs[1];
	words[2] = registers->regs[2];
	words[3] = registers->regs[3];
	words[4] = registers->regs[4];
	words[5] = registers->regs[5];
}

static __always_inline __u64 frame_at_return(const struct pt_regs *registers)
{
	return registers->sp;
}

static __always_inline __u64 result_register(const struct pt_regs *registers)
{
	return registers->regs[0];
}
