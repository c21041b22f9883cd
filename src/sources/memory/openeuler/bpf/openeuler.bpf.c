// Passes on the SPE records of the traced threads, from a tracepoint that fires for the whole
// machine. A record names its thread by the id in the first pid namespace, so the traced are kept
// in a table by that id, and not by the other sources' marks, which openEuler's 5.10 lacks anyway.
//
// Of tasks.h it uses the ids, the ring and `config`, whose `attach_pid` may also be the command.
#include "sources/kernel/bpf/tasks.h"
#include "sources/memory/openeuler/bpf/layouts.h"

char licence[] SEC("license") = "Dual MIT/GPL";

struct bpf_iter__task {
	struct task_struct *task;
} __attribute__((preserve_access_index));

// To the id in the recorder's namespace.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, OPENEULER_THREAD_LIMIT);
	__type(key, __u32);
	__type(value, __u32);
} weft_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct openeuler_shared);
} weft_route SEC(".maps");

static __always_inline struct openeuler_shared *route(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&weft_route, &key);
}

static __always_inline __u32 *find_thread(__u32 context)
{
	return bpf_map_lookup_elem(&weft_threads, &context);
}

static __always_inline void forget(__u32 context)
{
	bpf_map_delete_elem(&weft_threads, &context);
}

static __always_inline void follow(struct task_struct *task)
{
	struct openeuler_shared *counts = route();
	__u32 context = BPF_CORE_READ(task, pid), tid = tid_of(task);

	if (tid && bpf_map_update_elem(&weft_threads, &context, &tid, BPF_ANY) && counts)
		__sync_fetch_and_add(&counts->unfollowed, 1);
}

// The recorder runs it once, when the next three are attached.
SEC("iter/task")
int spe_find_tasks(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;

	if (task && (config.all_processes || pid_of(task) == config.attach_pid))
		follow(task);
	return 0;
}

// A zombie that was found leaves its id in the table, until another task gets that id.
SEC("raw_tp/sched_process_fork")
int BPF_PROG(spe_task_fork, struct task_struct *parent, struct task_struct *child)
{
	forget(BPF_CORE_READ(child, pid));
	if (config.all_processes || find_thread(BPF_CORE_READ(parent, pid)))
		follow(child);
	return 0;
}

// The thread takes the id of its process.
SEC("raw_tp/sched_process_exec")
int BPF_PROG(spe_task_exec, struct task_struct *task, int former_id)
{
	struct openeuler_shared *settings = route();

	if (!settings || !find_thread(former_id))
		return 0;
	settings->awaits_exec = false;
	forget(former_id);
	follow(task);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(spe_task_exit)
{
	forget(bpf_get_current_pid_tgid());
	return 0;
}

// The recorder attaches it to whichever tracepoint the kernel has. It runs in the interrupt that
// says that the hardware's buffer is full.
SEC("raw_tp")
int BPF_PROG(spe_hit, const void *record)
{
	struct openeuler_shared *settings = route();
	struct openeuler_hit hit = { 0 };

	if (!settings || !settings->is_enabled || settings->awaits_exec)
		return 0;
	__u64 context = read_record(record, settings->has_first_layout, &hit);

	hit.lacks_context = context == NO_CONTEXT;
	const __u32 *tid = find_thread(hit.lacks_context ? bpf_get_current_pid_tgid() : context);

	if ((!tid && !config.all_processes) || hit.latency < settings->least_latency)
		return 0;
	hit.tid = tid ? (__s32)*tid : -1;
	hit.cpu = bpf_get_smp_processor_id();
	hit.time_ns = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&weft_events, &hit, sizeof(hit), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&settings->lost, 1);
	return 0;
}
