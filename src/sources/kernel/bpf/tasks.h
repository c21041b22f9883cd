// Which tasks are traced, and the ring that takes their records.
#pragma once

#include "sources/kernel/bpf/kernel_types.h"
#include "sources/kernel/records.h"

enum {
	PID_LEVEL_LIMIT = 33
};

const volatile struct kernel_config config;

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_mark);
} weft_tasks SEC(".maps");

// The recorder sets its size.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} weft_events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct kernel_shared);
} weft_shared SEC(".maps");

static __always_inline struct kernel_shared *shared(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&weft_shared, &key);
}

enum part_state {
	PART_OFF,
	PART_ON,
	PART_BACK_ON, // since the task was last seen, so what its mark says is out of date
};

static __always_inline enum part_state catch_up(struct task_mark *mark, enum kernel_part part)
{
	const volatile struct kernel_shared *settings = shared();
	__u32 epoch = settings ? settings->epochs[part] : 1;

	if (epoch & 1)
		return PART_OFF;
	if (mark->epochs[part] == epoch)
		return PART_ON;
	mark->epochs[part] = epoch;
	return PART_BACK_ON;
}

static __always_inline void count_lost(struct task_mark *mark, __u32 events)
{
	struct kernel_shared *counts = shared();

	if (counts)
		__sync_fetch_and_add(&counts->lost, events);
	if (mark)
		mark->lost += events;
}

// The recorder polls, as waking it would cost more than all the rest. A record that does not fit
// stands for `events` lost ones.
static __always_inline bool emit(struct task_mark *mark, struct kernel_record *record, __u64 size,
				 __u32 events)
{
	record->pid = mark->pid;
	record->tid = mark->tid;
	record->lost = mark->lost;
	if (bpf_ringbuf_output(&weft_events, record, size, BPF_RB_NO_WAKEUP)) {
		count_lost(mark, events);
		return false;
	}
	mark->lost = 0;
	return true;
}

// 0 if it has no id in the recorder's namespace.
__noinline __u32 id_of(__u64 task_address)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)task_address, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 0; level <= deepest && level < PID_LEVEL_LIMIT; level++) {
		const struct upid *number =
			(const void *)(numbers + (__u64)level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(number, ns, ns.inum) == config.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

// A global function takes only numbers, and a copy is one to the verifier.
static __always_inline __u64 as_number(const void *pointer)
{
	__u64 number = 0;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
	return id_of(as_number(task));
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return id_of((__u64)BPF_CORE_READ(task, group_leader));
}

static __always_inline void emit_life(struct task_mark *mark, struct task_struct *task, __u32 kind,
				      __u32 value, __u32 events)
{
	struct life_record record = { { bpf_ktime_get_ns(), .kind = kind }, value };

	BPF_CORE_READ_STR_INTO(&record.name, task, comm);
	emit(mark, &record.header, sizeof(record), events);
}

static __always_inline struct task_mark *add_mark(struct task_struct *task)
{
	struct task_mark *mark =
		bpf_task_storage_get(&weft_tasks, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!mark) {
		count_lost(0, 1);
		return 0;
	}
	mark->pid = pid_of(task);
	mark->tid = tid_of(task);
	mark->phase = TASK_TRACED;
	catch_up(mark, KERNEL_SYSCALLS);
	catch_up(mark, KERNEL_SCHED);
	return mark;
}

static __always_inline struct task_mark *find_mark(struct task_struct *task)
{
	return bpf_task_storage_get(&weft_tasks, task, 0, 0);
}

// With -p or -a, a task that was there before weft is marked when it is first seen.
static __always_inline struct task_mark *mark_of(struct task_struct *task)
{
	struct task_mark *mark = find_mark(task);

	if (mark || (!config.attach_pid && !config.all_processes))
		return mark;
	__u32 pid = pid_of(task);

	if (config.all_processes ? !pid || pid == config.recorder_pid : pid != config.attach_pid)
		return 0;
	if ((mark = add_mark(task)))
		emit_life(mark, task, KERNEL_FOUND, 0, 0);
	return mark;
}

static __always_inline struct task_mark *traced_mark_of(struct task_struct *task)
{
	struct task_mark *mark = mark_of(task);

	return mark && mark->phase == TASK_TRACED ? mark : 0;
}
