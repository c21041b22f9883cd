// The programs of kernel probes. A program's name starts with its mechanism's, and is loaded only
// for that.
#include "sources/probes/bpf/hits.h"

enum {
	// How far into its function the call of a trampoline may end.
	TRAMPOLINE_CALL_REACH = 16
};

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct trampoline_constants constants SEC(".rodata.clone");

// A trampoline keeps the arguments, the result and a frame pointer just beneath two return
// addresses: the one into the function, and the function's own.
static __always_inline const __u64 *return_addresses(const __u64 *words)
{
	return words + constants.argument_words + 2;
}

static __always_inline __u64 trampoline_frame(const __u64 *words)
{
	const __u64 *frame = return_addresses(words) + 1;

	// Only its low half is kept, but the verifier allows no 32-bit sums of pointers.
	barrier_var(frame);
	return (__u64)frame;
}

// These two are patterns, loaded as any kind that every kernel has, and then cloned.
SEC("raw_tp")
int fentry_enter(const __u64 *words)
{
	struct hit hit;
	__u64 addresses[2];

	if (!begin_entry(&hit, constants.probe, false))
		return 0;
	bpf_probe_read_kernel(addresses, sizeof(addresses), return_addresses(words));
	// Some kernels jump to the trampoline, and so leave only the second.
	__u64 parent = addresses[0] - hit.settings->address < TRAMPOLINE_CALL_REACH ? addresses[1]
										    : addresses[0];

	if (!hit.settings->wants_values) {
		report(&hit, HIT_ENTERED, trampoline_frame(words), parent);
		return 0;
	}
	struct probe_values_record *record =
		(void *)reserve(&hit, VALUES_RECORD_SLOTS, HIT_ENTERED_WITH_VALUES);

	bpf_probe_read_kernel(record->words, sizeof(record->words), words);
	copy_strings(record, hit.settings);
	submit(&hit, &record->entry, trampoline_frame(words), parent);
	return 0;
}

SEC("raw_tp")
int fentry_return(const __u64 *words)
{
	struct hit hit;
	const __u32 result_word = constants.result_word;
	__u64 result = 0;

	if (!begin_return(&hit, constants.probe))
		return 0;
		// The verifier wants a fixed offset, and keeps only the one that applies.
#pragma unroll
	for (int i = 0; i <= TRAMPOLINE_WORDS_MAX; i++)
		if (result_word == i)
			asm volatile("%0 = *(u64 *)(%1 + %2)"
				     : "=r"(result)
				     : "r"(words), "i"(i * sizeof(*words)));
	report(&hit, HIT_RETURNED, trampoline_frame(words), result);
	return 0;
}

static __always_inline int enter_with_registers(struct pt_regs *registers, bool may_be_trap)
{
	__u64 frame = registers->sp, parent = 0;
	struct hit hit;

	if (!begin_entry(&hit, bpf_get_attach_cookie(registers), may_be_trap))
		return 0;
	bpf_probe_read_kernel(&parent, sizeof(parent), (const void *)frame);
	if (!hit.settings->wants_values) {
		report(&hit, HIT_ENTERED, frame, parent);
		return 0;
	}
	struct probe_values_record *record =
		(void *)reserve(&hit, VALUES_RECORD_SLOTS, HIT_ENTERED_WITH_VALUES);

	record->words[0] = registers->di;
	record->words[1] = registers->si;
	record->words[2] = registers->dx;
	record->words[3] = registers->cx;
	record->words[4] = registers->r8;
	record->words[5] = registers->r9;
	copy_strings(record, hit.settings);
	submit(&hit, &record->entry, frame, parent);
	return 0;
}

// A probe that is off stays attached if it shares its link.
static __always_inline int return_with_registers(struct pt_regs *registers, bool is_shared)
{
	__u32 probe = bpf_get_attach_cookie(registers);
	struct hit hit;

	if ((!is_shared || settings_if_on(probe)) && begin_return(&hit, probe))
		report(&hit, HIT_RETURNED, registers->sp - sizeof(__u64), registers->ax);
	return 0;
}

SEC("kprobe")
int kprobe_enter(struct pt_regs *registers)
{
	return enter_with_registers(registers, true);
}

SEC("kretprobe")
int kprobe_return(struct pt_regs *registers)
{
	return return_with_registers(registers, false);
}

SEC("kprobe.multi")
int multi_enter(struct pt_regs *registers)
{
	return enter_with_registers(registers, false);
}

SEC("kretprobe.multi")
int multi_return(struct pt_regs *registers)
{
	return return_with_registers(registers, true);
}

// With -p or -a, these find the tasks if no other source does.
SEC("raw_tp/sys_enter")
int find_at_call(void *unused)
{
	mark_of(bpf_get_current_task_btf());
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(find_at_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
	mark_of(next);
	return 0;
}
