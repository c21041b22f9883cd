// What every mechanism does when a probe is hit.
#pragma once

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

// It is in a struct from Linux 6.2 to 6.14.
struct pcpu_hot {
	int preempt_count;
} __attribute__((preserve_access_index));

extern const int __preempt_count __ksym __weak; // NOLINT(bugprone-reserved-identifier)
extern const struct pcpu_hot pcpu_hot __ksym __weak;

// The recorder sets its size.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct probe_settings);
} weft_probes SEC(".maps");

struct hit {
	const struct probe_settings *settings;
	struct task_mark *mark; // NULL in an interrupt
	__u32 probe;
	__u16 context;
};

// A kprobe that is a breakpoint runs as if in an NMI.
static __always_inline __u16 current_context(bool may_be_trap)
{
	int count = 0;

	if (&__preempt_count)
		count = *(const int *)bpf_this_cpu_ptr(&__preempt_count);
	else if (&pcpu_hot)
		count = ((const struct pcpu_hot *)bpf_this_cpu_ptr(&pcpu_hot))->preempt_count;
	if (may_be_trap && count & NMI_MASK)
		count -= NMI_ONE + HARDIRQ_ONE;
	if (count & (NMI_MASK | HARDIRQ_MASK))
		return CONTEXT_INTERRUPT;
	return count & SERVING_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_THREAD;
}

static __always_inline bool is_in_own_call(struct task_struct *task)
{
	const struct pt_regs *registers = (const void *)bpf_task_pt_regs(task);

	return registers->r12 == (registers->ip ^ config.own_call_key);
}

// An interrupt counts if it delays a traced task. No mark is made here, where any lock may be held.
static __always_inline bool begin_hit(struct hit *hit, __u32 probe, bool may_be_trap)
{
	struct task_struct *task = bpf_get_current_task_btf();

	hit->probe = probe;
	hit->settings = bpf_map_lookup_elem(&weft_probes, &probe);
	if (!hit->settings || !hit->settings->is_on)
		return false;
	hit->mark = find_mark(task);
	bool is_traced = hit->mark && hit->mark->phase == TASK_TRACED;

	if (!is_traced && !config.all_processes)
		return false;
	hit->context = current_context(may_be_trap);
	if (hit->context == CONTEXT_THREAD)
		return is_traced && !(config.own_call_key && is_in_own_call(task));
	hit->mark = 0;
	return true;
}

static __always_inline void *reserve(const struct hit *hit, __u64 size, __u32 kind)
{
	struct probe_record *record = bpf_ringbuf_reserve(&weft_events, size, 0);
	struct task_mark *mark = hit->mark;

	if (!record) {
		count_lost(mark, 1);
		return 0;
	}
	record->header.time_ns = bpf_ktime_get_ns();
	record->header.kind = kind;
	record->probe = hit->probe;
	record->context = hit->context;
	if (!mark) {
		record->cpu = bpf_get_smp_processor_id();
		return record;
	}
	record->header.pid = mark->pid;
	record->header.tid = mark->tid;
	record->header.lost = mark->lost;
	mark->lost = 0;
	return record;
}

static __always_inline void submit(struct probe_record *record, __u64 frame, __u64 value)
{
	record->frame = frame;
	record->value = value;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __always_inline void report(const struct hit *hit, __u32 kind, __u64 frame, __u64 value)
{
	struct probe_record *record = reserve(hit, sizeof(*record), kind);

	if (record)
		submit(record, frame, value);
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
