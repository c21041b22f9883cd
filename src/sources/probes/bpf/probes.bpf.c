// The programs of kernel probes. A program's name starts with its mechanism's, and is loaded only
// for that.
#include "sources/probes/bpf/hits.h"

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct trampoline_constants constants SEC(".rodata.clone");

// These two are patterns, loaded as any kind that every kernel has, and then cloned.
SEC("raw_tp")
int fentry_enter(const __u64 *words)
{
	struct hit hit;

	if (!begin_entry(&hit, constants.probe, false))
		return 0;
	__u64 frame = trampoline_frame(words, constants.argument_words);
	__u64 parent = trampoline_parent(words, constants.argument_words, hit.settings->address);

	if (!hit.settings->wants_values) {
		report(&hit, HIT_ENTERED, frame, parent);
		return 0;
	}
	struct probe_values_record *record =
		(void *)reserve(&hit, VALUES_RECORD_SLOTS, HIT_ENTERED_WITH_VALUES);

	bpf_probe_read_kernel(record->words, sizeof(record->words), words);
	copy_strings(record, hit.settings);
	submit(&hit, &record->entry, frame, parent);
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
	report(&hit, HIT_RETURNED, trampoline_frame(words, constants.argument_words), result);
	return 0;
}

static __always_inline int enter_with_registers(struct pt_regs *registers, bool may_be_trap)
{
	__u64 frame = registers->sp;
	struct hit hit;

	if (!begin_entry(&hit, bpf_get_attach_cookie(registers), may_be_trap))
		return 0;
	__u64 parent = parent_at_entry(registers);

	if (!hit.settings->wants_values) {
		report(&hit, HIT_ENTERED, frame, parent);
		return 0;
	}
	struct probe_values_record *record =
		(void *)reserve(&hit, VALUES_RECORD_SLOTS, HIT_ENTERED_WITH_VALUES);

	copy_argument_registers(record->words, registers);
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
		report(&hit, HIT_RETURNED, frame_at_return(registers), result_register(registers));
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
