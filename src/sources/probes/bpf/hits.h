// What every mechanism does when a probe is hit.
#pragma once

#include "cpu_probes.h"
#include "sources/kernel/bpf/tasks.h"
#include "sources/probes/records.h"

// The fields of the kernel's preempt_count.
enum {
	SERVING_SOFTIRQ = 0x100,
	HARDIRQ_ONE = 0x10000,
	HARDIRQ_MASK = 0xf0000,
	NMI_ONE = 0x100000,
	NMI_MASK = 0xf00000,
};

enum {
	TASK_IS_EXITING = 4 // PF_EXITING
};

// The recorder sets its size.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct probe_settings);
} weft_probes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct probe_ring));
} weft_hits SEC(".maps");

struct hit {
	const struct probe_settings *settings;
	struct probe_ring *ring;
	struct task_struct *task;
	__u64 position;
	__u32 who, probe;
	__u8 context;
};

static __always_inline __u8 current_context(const struct task_struct *task, bool may_be_trap)
{
	int count = preempt_count(task);

	if (!(count & (NMI_MASK | HARDIRQ_MASK | SERVING_SOFTIRQ)))
		return CONTEXT_THREAD;
	if (BREAKPOINT_IS_LIKE_NMI && may_be_trap && count & NMI_MASK)
		count -= NMI_ONE + HARDIRQ_ONE;
	if (count & (NMI_MASK | HARDIRQ_MASK))
		return CONTEXT_INTERRUPT;
	return count & SERVING_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_THREAD;
}

static __always_inline bool is_in_own_call(struct task_struct *task)
{
	return is_own_call((const void *)bpf_task_pt_regs(task), config.own_call_key);
}

static __always_inline __u64 *known_task(const struct hit *hit)
{
	return &hit->ring->known_tasks[hit->who % KNOWN_TASK_SLOTS];
}

static __always_inline bool has_room(const struct hit *hit)
{
	const volatile struct probe_ring *ring = hit->ring;
	__u64 tail = ring->tail;

	return ring->head - tail < PROBE_RING_ROOM;
}

// The time comes first, so that none of the records before this one is later than what the task
// does next.
static __always_inline struct probe_record *reserve(struct hit *hit, __u64 slots, __u8 kind)
{
	__u64 time_ns = bpf_ktime_get_ns();

	hit->position = __sync_fetch_and_add(&hit->ring->head, slots);
	struct probe_record *record = &hit->ring->slots[hit->position % PROBE_RING_SLOTS];

	record->who = hit->who;
	record->time_ns = time_ns;
	record->probe = hit->probe;
	record->kind = kind;
	record->context = hit->context;
	return record;
}

static __always_inline void submit(const struct hit *hit, struct probe_record *record, __u64 frame,
				   __u64 value)
{
	record->frame = frame;
	record->value = value;
	__sync_lock_test_and_set(&record->sequence, hit->position + 1);
}

static __always_inline void report(struct hit *hit, __u8 kind, __u64 frame, __u64 value)
{
	submit(hit, reserve(hit, 1, kind), frame, value);
}

// No mark is made here, where any lock may be held.
static __always_inline struct task_mark *traced_mark(struct task_struct *task)
{
	struct task_mark *mark = find_mark(task);

	return mark && mark->phase == TASK_TRACED ? mark : 0;
}

static __always_inline bool introduce(struct hit *hit, __u64 identity)
{
	struct task_mark *mark = traced_mark(hit->task);

	if (!mark)
		return false;
	if (!has_room(hit)) {
		__sync_fetch_and_add(&hit->ring->lost, 1);
		mark->lost_hits++;
		*known_task(hit) = 0;
		return false;
	}
	report(hit, HIT_INTRODUCED, mark->lost_hits, (__u64)mark->pid << 32 | mark->tid);
	mark->lost_hits = 0;
	// A thread that executes a program takes its leader's id a while before its mark does.
	if (hit->task->pid != hit->task->tgid || mark->tid == mark->pid)
		*known_task(hit) = identity;
	return true;
}

// An interrupt counts if it delays a traced task.
static __always_inline bool begin_interrupts_hit(struct hit *hit)
{
	if (!config.all_processes && !traced_mark(hit->task))
		return false;
	hit->who = bpf_get_smp_processor_id();
	if (has_room(hit))
		return true;
	__sync_fetch_and_add(&hit->ring->lost, 1);
	return false;
}

// Returns whether it is to be recorded, and there is room.
static __always_inline bool begin_hit(struct hit *hit, __u32 probe, bool is_entry, bool may_be_trap)
{
	__u32 only = 0;

	hit->probe = probe;
	hit->ring = bpf_map_lookup_elem(&weft_hits, &only);
	if (!hit->ring || (!is_entry && !hit->ring->is_open))
		return false;
	struct task_struct *task = hit->task = bpf_get_current_task_btf();

	hit->context = current_context(task, may_be_trap);
	if (hit->context != CONTEXT_THREAD)
		return begin_interrupts_hit(hit);
	if (is_entry && config.own_call_key && is_in_own_call(task))
		return false;
	__u64 identity = task->start_time + (__u64)task->stack;

	hit->who = task->pid;
	return (*known_task(hit) == identity && !(task->flags & TASK_IS_EXITING) &&
		has_room(hit)) ||
	       introduce(hit, identity);
}

static __always_inline const struct probe_settings *settings_if_on(__u32 probe)
{
	const struct probe_settings *settings = bpf_map_lookup_elem(&weft_probes, &probe);

	return settings && settings->is_on ? settings : 0;
}

static __always_inline bool begin_entry(struct hit *hit, __u32 probe, bool may_be_trap)
{
	hit->settings = settings_if_on(probe);
	return hit->settings && begin_hit(hit, probe, true, may_be_trap);
}

// It tests less than the entry did, since the recorder passes over a return that has none.
static __always_inline bool begin_return(struct hit *hit, __u32 probe)
{
	return begin_hit(hit, probe, false, false);
}

// BTF does not say which pointers are the program's, but their addresses do.
static __always_inline void copy_strings(struct probe_values_record *record,
					 const struct probe_settings *settings)
{
	for (int i = 0; i < PROBE_STRINGS; i++) {
		struct probe_string *string = &record->strings[i];
		__u32 word = settings->string_words[i];
		__s64 address = word < PROBE_WORDS ? (__s64)record->words[word] : 0;

		string->size =
			address < 0 ? bpf_probe_read_kernel_str(string->text, sizeof(string->text),
								(const void *)address)
				    : 0;
	}
}
