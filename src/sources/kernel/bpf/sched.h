// Scheduling. A wake-up is kept in the task's mark, and reported when the task gets a CPU.
#pragma once

#include "sources/kernel/bpf/syscalls.h"

// These repeat trace/event.h.
enum {
	WAKER_NONE,
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_INTERRUPT,
};

enum {
	SOFTIRQ_TIMER = 1,
	SOFTIRQ_NETWORK = 3,
	SOFTIRQ_PRECISE_TIMER = 8,
};

// What a CPU does on no task's behalf. The task that it interrupted must not pass for a waker.
struct interruption {
	__u8 in_timer, in_interrupt;
	__u8 softirq_waker;    // WAKER_NONE outside one
	__u8 task_sent_packet; // so the network's softirq delivers it, as over the loopback
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct interruption);
} weft_cpu SEC(".maps");

static __always_inline struct interruption *interruption(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&weft_cpu, &key);
}

#define NOTE_INTERRUPTION(tracepoint, field, value)                                                \
	SEC("raw_tp/" #tracepoint)                                                                 \
	int BPF_PROG(sched_##tracepoint)                                                           \
	{                                                                                          \
		struct interruption *cpu = interruption();                                         \
		if (cpu)                                                                           \
			cpu->field = value;                                                        \
		return 0;                                                                          \
	}

NOTE_INTERRUPTION(hrtimer_expire_entry, in_timer, true)
NOTE_INTERRUPTION(hrtimer_expire_exit, in_timer, false)
NOTE_INTERRUPTION(irq_handler_entry, in_interrupt, true)
NOTE_INTERRUPTION(irq_handler_exit, in_interrupt, false)
NOTE_INTERRUPTION(softirq_exit, softirq_waker, WAKER_NONE)

SEC("raw_tp/softirq_raise")
int BPF_PROG(sched_softirq_raise, unsigned vector)
{
	struct interruption *cpu = interruption();

	if (cpu && vector == SOFTIRQ_NETWORK)
		cpu->task_sent_packet =
			!cpu->in_timer && !cpu->in_interrupt && cpu->softirq_waker <= WAKER_THREAD;
	return 0;
}

SEC("raw_tp/softirq_entry")
int BPF_PROG(sched_softirq_entry, unsigned vector)
{
	struct interruption *cpu = interruption();

	if (!cpu)
		return 0;
	if (vector == SOFTIRQ_TIMER || vector == SOFTIRQ_PRECISE_TIMER)
		cpu->softirq_waker = WAKER_TIMER;
	else if (vector == SOFTIRQ_NETWORK && cpu->task_sent_packet)
		cpu->softirq_waker = WAKER_THREAD;
	else
		cpu->softirq_waker = WAKER_INTERRUPT;
	return 0;
}

static __always_inline __u8 waker_kind(const struct task_struct *current)
{
	const struct interruption *cpu = interruption();

	if (!cpu)
		return WAKER_NONE;
	if (cpu->in_timer)
		return WAKER_TIMER;
	if (!cpu->in_interrupt && cpu->softirq_waker == WAKER_TIMER)
		return WAKER_TIMER;
	bool is_idle = current->pid == 0;

	return cpu->in_interrupt || cpu->softirq_waker == WAKER_INTERRUPT || is_idle
		       ? WAKER_INTERRUPT
		       : WAKER_THREAD;
}

static __always_inline void note_wake_up(struct task_mark *woken)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct kernel_wake_up *wake_up = &woken->wake_up;

	wake_up->time_ns = bpf_ktime_get_ns();
	wake_up->kind = waker_kind(current);
	if (wake_up->kind != WAKER_THREAD)
		return;
	const struct task_mark *waker = find_mark(current);

	wake_up->waker_is_traced = waker != 0;
	wake_up->tid = waker ? waker->tid : tid_of(current);
	if (!waker)
		bpf_get_current_comm(wake_up->name, sizeof(wake_up->name));
}

SEC("tp_btf/sched_waking")
int BPF_PROG(sched_waking, struct task_struct *task)
{
	struct task_mark *mark = traced_mark_of(task);
	enum part_state state = mark ? follow_sched(mark) : PART_OFF;

	if (state == PART_OFF)
		return 0;
	// One that was found just now has not been seen to block.
	mark->is_blocked |= state == PART_BACK_ON ||
			    (mark->call_phase == CALL_UNKNOWN && !mark->wake_up.time_ns);
	note_wake_up(mark);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(task_switch, bool preempted, struct task_struct *previous, struct task_struct *next,
	     unsigned previous_state)
{
	struct task_mark *leaving = traced_mark_of(previous);
	bool blocks = !preempted && previous_state;

	if (leaving && blocks)
		announce_blocked_call(leaving);
	if (!config.with_sched)
		return 0;
	if (leaving && follow_sched(leaving)) {
		__u64 now = bpf_ktime_get_ns();

		note_running(leaving, now);
		emit_switch(leaving, blocks ? KERNEL_BLOCKED : KERNEL_PREEMPTED, now,
			    (struct cpu_account){ 0 });
	}
	struct task_mark *arriving = traced_mark_of(next);

	if (arriving && follow_sched(arriving))
		emit_switch(arriving, KERNEL_SWITCHED_IN, bpf_ktime_get_ns(),
			    (struct cpu_account){ 0 });
	return 0;
}
