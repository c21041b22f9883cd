// A system call is one record at its end. Only if something must be copied before the call can
// change it is there another at its entry, which the recorder joins to it.
#pragma once

#include "sources/kernel/bpf/captures.h"
#include "sources/kernel/bpf/switches.h"

enum {
	ERROR_LIMIT = 4095
};

static __always_inline bool follow_calls(struct task_mark *mark)
{
	enum part_state state = config.with_syscalls ? catch_up(mark, KERNEL_SYSCALLS) : PART_OFF;

	if (state == PART_BACK_ON)
		mark->call_phase = CALL_UNKNOWN;
	return state != PART_OFF;
}

// Returns its rules, or NULL if the call is not to be recorded.
static __always_inline const struct capture_rules *
open_call(struct task_mark *mark, const struct task_struct *task, const struct pt_regs *registers)
{
	mark->call_phase = CALL_IGNORED;
	if (config.own_call_key && is_own_call(registers, config.own_call_key))
		return 0;
	read_call(&mark->call, &task->thread_info, registers);
	const struct capture_rules *rules = rules_for(&mark->call);

	if (!rules || !rules->is_wanted ||
	    (mark->phase != TASK_TRACED && mark->call.number != NUMBER_EXECVE))
		return 0;
	mark->call_phase = CALL_OPEN;
	mark->unread = mark->was_announced = 0;
	return rules;
}

static __always_inline struct call_record record_of(const struct task_mark *mark, __u32 kind,
						    __u64 time_ns, __s64 result)
{
	return (struct call_record){ { time_ns, .kind = kind }, mark->call, result };
}

static __always_inline struct scratch *begin_scratch(__u32 owner, const struct call_record *record)
{
	struct scratch *scratch = scratch_of(owner);

	if (scratch) {
		scratch->record = *record;
		scratch->used = 0;
	}
	return scratch;
}

static __always_inline __u32 first_rules(__u32 count)
{
	return (1U << count) - 1;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(syscall_entry, struct pt_regs *registers)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_mark *mark = mark_of(task);
	const struct capture_rules *rules =
		mark && follow_calls(mark) ? open_call(mark, task, registers) : 0;

	if (!rules)
		return 0;
	mark->call.start_ns = bpf_ktime_get_ns();
	note_running(mark, mark->call.start_ns);
	if (!rules->never_returns && !rules->entry_count)
		return 0;
	struct call_record record = record_of(mark, KERNEL_CALL_ENTERED, mark->call.start_ns, 0);

	if (rules->never_returns) {
		record.header.kind = KERNEL_CALL_ENDED;
		record.never_returns = true;
		mark->call_phase = CALL_IGNORED;
		emit(mark, &record.header, sizeof(record), 1);
		return 0;
	}
	struct scratch *scratch = begin_scratch(SCRATCH_AT_ENTRY, &record);

	if (!scratch)
		return 0;
	mark->unread = follow_rules(SCRATCH_AT_ENTRY, first_rules(rules->entry_count));
	if (scratch->used && !emit_scratch(mark, scratch, 1))
		mark->call_phase = CALL_IGNORED;
	return 0;
}

// The entry was not seen: weft attached or was enabled since, or seccomp refused the call.
static __always_inline void open_call_late(struct task_mark *mark, const struct task_struct *task,
					   const struct pt_regs *registers, __u64 now)
{
	bool began_earlier = mark->call_phase == CALL_UNKNOWN;
	const struct capture_rules *rules =
		is_in_call(registers) ? open_call(mark, task, registers) : 0;

	if (!rules)
		return;
	mark->call.start_ns = began_earlier ? 0 : now;
	mark->unread = first_rules(rules->entry_count);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(syscall_exit, struct pt_regs *registers, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_mark *mark = mark_of(task);

	if (!mark || !follow_calls(mark))
		return 0;
	__u64 now = bpf_ktime_get_ns();

	note_running(mark, now);
	if (mark->call_phase == CALL_UNKNOWN || mark->call_phase == CALL_NONE ||
	    (mark->call_phase == CALL_FORKED && result))
		open_call_late(mark, task, registers, now);
	const struct capture_rules *rules =
		mark->call_phase == CALL_OPEN ? rules_for(&mark->call) : 0;

	bool has_fields = mark->has_fields;

	mark->call_phase = CALL_NONE;
	mark->has_fields = false;
	if (!rules && has_fields)
		emit(mark, &(struct kernel_record){ now, .kind = KERNEL_FIELDS_UNUSED },
		     sizeof(struct kernel_record), 1);
	if (!rules)
		return 0;
	// A 32-bit result is an address or a count unless it is an error.
	if (mark->call.is_32_bit)
		result = (__u32)result >= (__u32)-ERROR_LIMIT ? (long)(int)result
							      : (long)(__u32)result;
	struct call_record record = record_of(mark, KERNEL_CALL_ENDED, now, result);
	// The call itself has brought in the pages that were absent at its entry.
	__u32 wanted = mark->unread;

	if ((__u64)result < (__u64)-ERROR_LIMIT)
		wanted |= first_rules(rules->exit_count) << rules->entry_count;
	struct scratch *scratch = wanted ? begin_scratch(SCRATCH_AT_EXIT, &record) : 0;

	if (!scratch) {
		emit(mark, &record.header, sizeof(record), 1);
		return 0;
	}
	follow_rules(SCRATCH_AT_EXIT, wanted);
	emit_scratch(mark, scratch, 1);
	return 0;
}

static __always_inline void announce_blocked_call(struct task_mark *mark)
{
	if (!follow_calls(mark) || mark->call_phase != CALL_OPEN || mark->was_announced)
		return;
	struct call_record record = record_of(mark, KERNEL_CALL_BLOCKED, bpf_ktime_get_ns(), 0);

	mark->was_announced = emit(mark, &record.header, sizeof(record), 0);
}

// The new program's strings lie in a row.
__noinline int capture_row(__u32 slot, __u64 start, __u64 end)
{
	int state = CAPTURE_WHOLE;

	if (!begin_capture(SCRATCH_AT_EXEC, slot))
		return state;
	for (int i = 0; i < STRINGS_SIZE_LIMIT / CAPTURE_SIZE_LIMIT && start < end; i++) {
		state = append_bytes(SCRATCH_AT_EXEC, start, end - start, CAPTURE_SIZE_LIMIT);
		if (state != CAPTURE_TRUNCATED)
			break;
		start += CAPTURE_SIZE_LIMIT;
	}
	return end_capture(SCRATCH_AT_EXEC, state);
}

// The old program's memory is gone, so what was absent at the entry comes from the kernel's copy.
// The arguments come right after the path.
__noinline int recapture_after_exec(__u32 index, __u64 path)
{
	struct mm_struct *memory = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	struct scratch *scratch = scratch_of(SCRATCH_AT_EXEC);
	const struct capture_rules *rules = scratch ? rules_for(&scratch->record.call) : 0;

	if (!rules)
		return 0;
	struct capture_rule rule = rules->list[AT_MOST(index, CAPTURE_RULE_LIMIT - 1)];
	struct capture_rule before = rules->list[AT_MOST(index - 1, CAPTURE_RULE_LIMIT - 1)];
	__u32 slot = SLOT_INPUT + rule.argument;

	if (rule.kind == CAPTURE_STRING && begin_capture(SCRATCH_AT_EXEC, slot))
		return end_capture(SCRATCH_AT_EXEC, append_string(SCRATCH_AT_EXEC, path, rule.limit,
								  STRING_IN_KERNEL));
	if (rule.kind != CAPTURE_STRINGS)
		return 0;
	if (before.kind == CAPTURE_STRINGS)
		return capture_row(slot, BPF_CORE_READ(memory, env_start),
				   BPF_CORE_READ(memory, env_end));
	return capture_row(slot, BPF_CORE_READ(memory, arg_start), BPF_CORE_READ(memory, arg_end));
}

// An exec ends here, while the thread still has its id, and before weft stops it for patching.
static __always_inline void end_exec_call(struct task_mark *mark, struct linux_binprm *program)
{
	bool is_open = follow_calls(mark) && mark->call_phase == CALL_OPEN;

	mark->call_phase = CALL_IGNORED;
	if (!is_open)
		return;
	struct call_record record = record_of(mark, KERNEL_CALL_ENDED, bpf_ktime_get_ns(), 0);
	__u64 path = (__u64)BPF_CORE_READ(program, filename);

	record.ran_script = path != (__u64)BPF_CORE_READ(program, interp);
	struct scratch *scratch = begin_scratch(SCRATCH_AT_EXEC, &record);

	if (!scratch)
		return;
	for (__u32 i = 0; i < CAPTURE_RULE_LIMIT; i++)
		if (mark->unread >> i & 1)
			recapture_after_exec(i, path);
	emit_scratch(mark, scratch, 1);
}
