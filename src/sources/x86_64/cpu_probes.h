// For the BPF programs: what a kernel probe finds on x86-64.
#pragma once

#include "sources/kernel/bpf/tasks.h"

enum {
	BREAKPOINT_IS_LIKE_NMI = true,
	// How far into its function the call of a trampoline may end.
	TRAMPOLINE_CALL_REACH = 16,
};

// It is in a struct from Linux 6.2 to 6.14.
struct pcpu_hot {
	int preempt_count;
} __attribute__((preserve_access_index));

extern const int __preempt_count __ksym __weak; // NOLINT(bugprone-reserved-identifier)
extern const struct pcpu_hot pcpu_hot __ksym __weak;

static __always_inline int preempt_count(const struct task_struct *task)
{
	if (&__preempt_count)
		return *(const int *)bpf_this_cpu_ptr(&__preempt_count);
	if (&pcpu_hot)
		return ((const struct pcpu_hot *)bpf_this_cpu_ptr(&pcpu_hot))->preempt_count;
	return 0;
}

// A trampoline keeps the arguments, the result and a frame pointer just beneath two return
// addresses: the one into the function, and the function's own.
static __always_inline const __u64 *return_addresses(const __u64 *words, __u32 argument_words)
{
	return words + argument_words + 2;
}

static __always_inline __u64 trampoline_frame(const __u64 *words, __u32 argument_words)
{
	const __u64 *frame = return_addresses(words, argument_words) + 1;

	// Only its low half is kept, but the verifier allows no 32-bit sums of pointers.
	barrier_var(frame);
	return (__u64)frame;
}

static __always_inline __u64 trampoline_parent(const __u64 *words, __u32 argument_words,
					       __u64 function)
{
	__u64 addresses[2];

	bpf_probe_read_kernel(addresses, sizeof(addresses),
			      return_addresses(words, argument_words));
	// Some kernels jump to the trampoline, and so leave only the second.
	return addresses[0] - function < TRAMPOLINE_CALL_REACH ? addresses[1] : addresses[0];
}

static __always_inline __u64 parent_at_entry(const struct pt_regs *registers)
{
	__u64 parent = 0;

	bpf_probe_read_kernel(&parent, sizeof(parent), (const void *)registers->sp);
	return parent;
}

static __always_inline void copy_argument_registers(__u64 *words, const struct pt_regs *registers)
{
	words[0] = registers->di;
	words[1] = registers->si;
	words[2] = registers->dx;
	words[3] = registers->cx;
	words[4] = registers->r8;
	words[5] = registers->r9;
}

static __always_inline __u64 frame_at_return(const struct pt_regs *registers)
{
	return registers->sp - sizeof(__u64);
}

static __always_inline __u64 result_register(const struct pt_regs *registers)
{
	return registers->ax;
}
