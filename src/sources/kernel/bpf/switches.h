// Records a task's leaving a CPU and getting one.
#pragma once

#include "sources/kernel/bpf/tasks.h"

static __always_inline enum part_state follow_sched(struct task_mark *mark)
{
	enum part_state state = config.with_sched ? catch_up(mark, KERNEL_SCHED) : PART_OFF;

	if (state == PART_BACK_ON) {
		mark->is_blocked = mark->is_off_cpu = false;
		mark->wake_up.time_ns = 0;
	}
	return state;
}

static __always_inline void count_unreported(void)
{
	struct kernel_shared *counts = shared();

	if (counts)
		__sync_fetch_and_add(&counts->unreported, 1);
}

static __always_inline struct cpu_account current_account(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	return (struct cpu_account){
		task->se.sum_exec_runtime,
		bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0,
	};
}

static __always_inline void emit_switch(struct task_mark *mark, __u32 kind, __u64 time_ns,
					struct cpu_account unseen)
{
	struct switch_record record = { { time_ns, .kind = kind },
					bpf_get_smp_processor_id(),
					.unseen = unseen };

	if (kind == KERNEL_SWITCHED_IN) {
		if (mark->is_blocked)
			record.wake_up = mark->wake_up;
		if (mark->is_blocked && !mark->wake_up.time_ns)
			count_unreported();
		mark->wake_up.time_ns = 0;
	} else {
		mark->account = current_account();
	}
	mark->is_blocked = kind == KERNEL_BLOCKED;
	mark->is_off_cpu = kind != KERNEL_SWITCHED_IN;
	emit(mark, &record.header, sizeof(record), 1 + (record.wake_up.time_ns != 0));
}

// Some kernels leave out a switch now and then. The current task runs at `time_ns` all the same,
// and its account tells the recorder since when.
static __always_inline void note_running(struct task_mark *mark, __u64 time_ns)
{
	if (!mark->is_off_cpu || follow_sched(mark) != PART_ON)
		return;
	struct cpu_account account = current_account();

	count_unreported();
	emit_switch(mark, KERNEL_SWITCHED_IN, time_ns,
		    (struct cpu_account){ account.ran_ns - mark->account.ran_ns,
					  account.waited_ns - mark->account.waited_ns });
}
