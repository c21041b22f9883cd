// The programs of the kernel's sources, as one object. Those named syscall_* and sched_* are loaded
// only for their source. Here are those that follow a task from its birth to its end.
#include "sources/kernel/bpf/sched.h"

enum {
	SIGNAL_KILL = 9,
	GROUP_IS_EXITING = 4, // SIGNAL_GROUP_EXIT
};

char licence[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sched_process_fork")
int BPF_PROG(task_fork, struct task_struct *parent, struct task_struct *child)
{
	struct task_mark *parents = traced_mark_of(parent);
	struct task_mark *mark = parents ? add_mark(child) : 0;

	if (!mark)
		return 0;
	mark->call_phase = CALL_FORKED;
	mark->is_blocked = mark->is_off_cpu = true;
	bool is_process = mark->pid == mark->tid;

	emit_life(mark, child, KERNEL_BORN, is_process ? parents->pid : 0, is_process);
	if (config.with_sched)
		note_wake_up(mark);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(task_exec, struct task_struct *task, int former_id, struct linux_binprm *program)
{
	struct task_mark *mark = mark_of(task);
	struct scratch *scratch = scratch_of(SCRATCH_AT_EXEC);

	if (!mark || !scratch)
		return 0;
	end_exec_call(mark, program);
	struct life_record *record = (struct life_record *)scratch->bytes;
	long size = bpf_probe_read_kernel_str(record + 1, CAPTURE_SIZE_LIMIT,
					      BPF_CORE_READ(program, filename));

	*record =
		(struct life_record){ { bpf_ktime_get_ns(), .kind = KERNEL_EXECUTED }, mark->tid };
	bpf_get_current_comm(record->name, sizeof(record->name));
	mark->tid = mark->pid;
	mark->phase = TASK_TRACED;
	emit(mark, &record->header,
	     sizeof(*record) + AT_MOST(size > 0 ? size : 0, CAPTURE_SIZE_LIMIT), 1);
	return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(task_rename, struct task_struct *task, const char *name)
{
	struct task_mark *mark = traced_mark_of(task);
	struct life_record record = { { bpf_ktime_get_ns(), .kind = KERNEL_RENAMED } };

	// A thread that is executing a program has its new id by now, and the exec will name it.
	if (!mark || tid_of(task) != mark->tid)
		return 0;
	// The task may be another one, whose count of lost events is not ours to take.
	record.header.pid = mark->pid;
	record.header.tid = mark->tid;
	bpf_probe_read_kernel_str(record.name, sizeof(record.name), name);
	bpf_ringbuf_output(&weft_events, &record, sizeof(record), BPF_RB_NO_WAKEUP);
	return 0;
}

// The kernel also sends SIGKILL to end the other threads at an exit or an exec.
SEC("raw_tp/signal_deliver")
int BPF_PROG(task_signal, int signal)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_mark *mark = traced_mark_of(task);

	if (mark && signal != SIGNAL_KILL)
		emit_life(mark, task, KERNEL_SIGNALLED, signal, 1);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(task_exit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_mark *mark = traced_mark_of(task);
	struct signal_struct *group = task->signal;

	if (!mark)
		return 0;
	note_running(mark, bpf_ktime_get_ns());
	mark->phase = TASK_ENDED;
	if (group->live.counter)
		emit_life(mark, task, KERNEL_THREAD_ENDED, 0, 0);
	else
		emit_life(mark, task, KERNEL_PROCESS_ENDED,
			  group->flags & GROUP_IS_EXITING ? group->group_exit_code
							  : task->exit_code,
			  1);
	return 0;
}
