#include "export/ctf/tasks.h"

#include "base/memory.h"
#include "base/text.h"
#include "export/ctf/syscall_records.h"
#include "trace/streams/kernel_cursor.h"

// Values of `prev_state`, as Trace Compass reads them.
enum {
	TASK_RUNNABLE = 0,
	TASK_BLOCKED = 1,
	TASK_DEAD = 64,
};

struct task_switch {
	uint32_t previous, next; // threads, or NO_THREAD
	int state;               // of the previous
	bool is_inferred;        // no event of the trace stands behind it
};

// With id 0, it stands for the idle task and all others that the export does not hold.
#define UNTRACED "[untraced]"

static char *shown_name(const char *name)
{
	return text_printable(name && *name ? name : "[unnamed]");
}

// A thread of interrupts has its CPU in its name.
static uint32_t interrupted_cpu(const struct trace_thread *thread)
{
	const char *slash = strrchr(thread->name, '/');
	char *end = NULL;
	unsigned long cpu = slash ? strtoul(slash + 1, &end, 10) : 0;

	return slash && end > slash + 1 && !*end && cpu < CTF_CPUS_MAX ? (uint32_t)cpu : CTF_NO_CPU;
}

void ctf_tasks_init(struct ctf_tasks *tasks, struct trace *trace, struct ctf_output *output)
{
	*tasks = (struct ctf_tasks){
		.trace = trace,
		.output = output,
		.items = xcalloc(trace->threads.count, sizeof(*tasks->items)),
		.current = xcalloc(CTF_CPUS_MAX, sizeof(*tasks->current)),
	};
	for (size_t cpu = 0; cpu < CTF_CPUS_MAX; cpu++)
		tasks->current[cpu] = NO_THREAD;
	for (size_t i = 0; i < trace->threads.count; i++) {
		const struct trace_thread *thread = &trace->threads.items[i];

		tasks->items[i] = (struct ctf_task){
			.name = shown_name(thread->name),
			.cpu = thread_is_interrupt(thread) ? interrupted_cpu(thread) : CTF_NO_CPU,
			.is_known = !thread_has_own_id(thread),
		};
		// One that reuses the id takes over at its fork.
		if (thread->tid == thread->pid && !map_find(&tasks->leaders, (uint32_t)thread->pid))
			*map_insert(&tasks->leaders, (uint32_t)thread->pid) = i;
	}
}

void ctf_tasks_deinit(struct ctf_tasks *tasks)
{
	for (size_t i = 0; i < tasks->trace->threads.count; i++)
		free(tasks->items[i].name);
	free(tasks->items);
	free(tasks->current);
	map_deinit(&tasks->leaders);
	map_deinit(&tasks->cloners);
	ctf_record_deinit(&tasks->record);
}

struct ctf_place ctf_tasks_place(const struct ctf_tasks *tasks, uint32_t thread, uint64_t time_ns)
{
	if (thread == NO_THREAD)
		return (struct ctf_place){ time_ns, CTF_NO_CPU, .name = UNTRACED };

	const struct trace_thread *ids = &tasks->trace->threads.items[thread];
	const struct ctf_task *task = &tasks->items[thread];

	return (struct ctf_place){ time_ns, task->cpu, ids->pid, ids->tid, task->name };
}

static void put_int(struct ctf_tasks *tasks, const char *name, int32_t number)
{
	ctf_put_number(&tasks->record, name, CTF_INT, (uint32_t)number);
}

static void put_event(struct ctf_tasks *tasks, const char *name, struct ctf_place place)
{
	ctf_record_name(&tasks->record, name, "");
	ctf_output_put(tasks->output, &place, &tasks->record);
}

// Takes the thread off its CPU, as far as later events go.
static void leave_cpu(struct ctf_tasks *tasks, uint32_t thread)
{
	uint32_t cpu = tasks->items[thread].cpu;

	if (cpu != CTF_NO_CPU && tasks->current[cpu] == thread) {
		tasks->current[cpu] = NO_THREAD;
		tasks->items[thread].cpu = CTF_NO_CPU;
	}
}

static void put_switch(struct ctf_tasks *tasks, uint64_t time_ns, uint32_t cpu,
		       struct task_switch change)
{
	struct ctf_place from = ctf_tasks_place(tasks, change.previous, time_ns);
	struct ctf_place to = ctf_tasks_place(tasks, change.next, time_ns);

	from.cpu = cpu;
	ctf_put_text(&tasks->record, "prev_comm", from.name);
	put_int(tasks, "prev_tid", from.tid);
	ctf_put_number(&tasks->record, "prev_state", CTF_SIGNED, (uint64_t)change.state);
	ctf_put_text(&tasks->record, "next_comm", to.name);
	put_int(tasks, "next_tid", to.tid);
	if (change.is_inferred)
		ctf_put_number(&tasks->record, "weft_inferred", CTF_FLAG, true);
	put_event(tasks, "sched_switch", from);
}

static void switch_in(struct ctf_tasks *tasks, uint32_t thread, uint64_t time_ns, uint32_t cpu,
		      bool is_inferred)
{
	leave_cpu(tasks, thread);
	if (cpu < CTF_CPUS_MAX) {
		if (tasks->current[cpu] != NO_THREAD)
			leave_cpu(tasks, tasks->current[cpu]);
		tasks->current[cpu] = thread;
		tasks->items[thread].cpu = cpu;
	}
	put_switch(tasks, time_ns, cpu,
		   (struct task_switch){ NO_THREAD, thread, TASK_RUNNABLE, is_inferred });
}

// If another thread has the CPU already, it must keep it.
static void switch_out(struct ctf_tasks *tasks, uint32_t thread, uint64_t time_ns, uint32_t cpu,
		       int state)
{
	leave_cpu(tasks, thread);
	put_switch(tasks, time_ns, cpu,
		   (struct task_switch){ thread,
					 cpu < CTF_CPUS_MAX ? tasks->current[cpu] : NO_THREAD,
					 state, state == TASK_DEAD });
}

static bool is_switch_out(const struct sched_change *change)
{
	return change->state != SCHED_RUNNING && change->waker_kind == WAKER_NONE;
}

// A thread that was running as its recording began has no state until it first leaves its CPU.
static uint32_t first_cpu(struct trace *trace, const struct event *first)
{
	CLEANUP(kernel_cursor_deinit)
	struct kernel_cursor cursor =
		kernel_cursor_over(trace, first->thread, CHUNK_SCHED,
				   (struct time_window){ first->time_ns, UINT64_MAX }, NULL);
	const struct event *next = &cursor.event;

	if (!kernel_cursor_step(&cursor) || next->type != EVENT_SCHED || next->resumed)
		return CTF_NO_CPU;
	return is_switch_out(next->sched) ? next->sched->cpu : CTF_NO_CPU;
}

void ctf_tasks_introduce(struct ctf_tasks *tasks, const struct event *first)
{
	struct ctf_place place = ctf_tasks_place(tasks, first->thread, first->time_ns);

	tasks->items[first->thread].is_known = true;
	if (first->type == EVENT_PROCESS && first->process->what == PROCESS_FORK)
		return;
	put_int(tasks, "tid", place.tid);
	put_int(tasks, "pid", place.pid);
	// Trace Compass cannot do without these two. Zero is "none" and "unnamed".
	put_int(tasks, "ppid", 0);
	ctf_put_text(&tasks->record, "name", place.name);
	put_int(tasks, "status", 0);
	put_event(tasks, "lttng_statedump_process_state", place);

	uint32_t cpu = first->type == EVENT_SCHED ? CTF_NO_CPU : first_cpu(tasks->trace, first);

	if (cpu != CTF_NO_CPU)
		switch_in(tasks, first->thread, first->time_ns, cpu, true);
}

void ctf_tasks_end(struct ctf_tasks *tasks, uint32_t thread, uint64_t time_ns)
{
	if (tasks->items[thread].cpu != CTF_NO_CPU)
		switch_out(tasks, thread, time_ns, tasks->items[thread].cpu, TASK_DEAD);
}

void ctf_tasks_note_syscall(struct ctf_tasks *tasks, const struct event *event)
{
	struct ctf_task *task = &tasks->items[event->thread];

	task->is_cloned = false;
	task->is_cloning = ctf_syscall_clones(event->syscall);
	if (!task->is_cloning)
		return;
	task->clone_abi = event->syscall->abi;
	task->clone_number = event->syscall->number;
	*map_insert(&tasks->cloners, (uint32_t)tasks->trace->threads.items[event->thread].pid) =
		event->thread;
}

void ctf_tasks_note_syscall_exit(struct ctf_tasks *tasks, uint32_t thread)
{
	tasks->items[thread].is_cloning = false;
}

// Switches may be among what was lost.
void ctf_tasks_note_gap(struct ctf_tasks *tasks, uint32_t thread)
{
	leave_cpu(tasks, thread);
	tasks->items[thread].is_blocked = false;
}

// Readers take a new process to be inside its parent's system call, until an exit says otherwise.
static void put_child_exit(struct ctf_tasks *tasks, const struct event *event)
{
	struct ctf_task *task = &tasks->items[event->thread];
	struct ctf_place place = ctf_tasks_place(tasks, event->thread, event->time_ns);

	task->is_cloned = false;
	ctf_syscall_child_exit(
		&(struct syscall){ .number = task->clone_number, .abi = task->clone_abi },
		&tasks->record);
	ctf_output_put(tasks->output, &place, &tasks->record);
}

// It is the waker's event. Readers ignore one with no CPU, so failing the waker's it gets the
// target's.
static void put_waking(struct ctf_tasks *tasks, const struct event *event)
{
	const struct sched_change *change = event->sched;
	bool by_thread = change->waker_kind == WAKER_THREAD;
	struct ctf_place target = ctf_tasks_place(tasks, event->thread, event->time_ns);
	struct ctf_place waker = ctf_tasks_place(
		tasks, by_thread ? change->waker_thread : NO_THREAD, event->time_ns);
	AUTO_FREE char *name = NULL;

	if (by_thread && change->waker_thread == NO_THREAD) {
		waker.tid = change->waker_tid;
		waker.name = name = shown_name(change->waker_name);
	}
	if (waker.cpu == CTF_NO_CPU)
		waker.cpu = change->cpu;
	ctf_put_text(&tasks->record, "comm", target.name);
	put_int(tasks, "tid", target.tid);
	put_int(tasks, "target_cpu", (int32_t)change->cpu);
	if (change->waker_kind != WAKER_NONE)
		ctf_put_text(&tasks->record, "weft_waker", waker_kind_name(change->waker_kind));
	put_event(tasks, "sched_waking", waker);
}

void ctf_tasks_put_sched(struct ctf_tasks *tasks, const struct event *event)
{
	const struct sched_change *change = event->sched;
	struct ctf_task *task = &tasks->items[event->thread];

	if (change->state == SCHED_RUNNING) {
		switch_in(tasks, event->thread, event->time_ns, change->cpu, false);
		if (task->is_cloned)
			put_child_exit(tasks, event);
	} else if (change->state == SCHED_BLOCKED) {
		switch_out(tasks, event->thread, event->time_ns, change->cpu, TASK_BLOCKED);
	} else if (is_switch_out(change) && !task->is_blocked) {
		switch_out(tasks, event->thread, event->time_ns, change->cpu, TASK_RUNNABLE);
	} else {
		put_waking(tasks, event);
	}
	task->is_blocked = change->state == SCHED_BLOCKED;
}

// The trace names only the parent's process. Returns NO_THREAD if that is not traced.
static uint32_t find_parent(const struct ctf_tasks *tasks, int32_t pid)
{
	const uint64_t *cloner = map_find(&tasks->cloners, (uint32_t)pid);
	const uint64_t *leader = map_find(&tasks->leaders, (uint32_t)pid);

	if (cloner && tasks->items[*cloner].is_cloning)
		return (uint32_t)*cloner;
	return leader ? (uint32_t)*leader : NO_THREAD;
}

static void put_fork(struct ctf_tasks *tasks, const struct event *event)
{
	uint32_t thread = find_parent(tasks, event->process->parent_pid);
	struct ctf_place parent = ctf_tasks_place(tasks, thread, event->time_ns);
	struct ctf_place child = ctf_tasks_place(tasks, event->thread, event->time_ns);
	struct ctf_task *task = &tasks->items[event->thread];

	if (thread == NO_THREAD) {
		parent.pid = parent.tid = event->process->parent_pid;
	} else if (tasks->items[thread].is_cloning) {
		task->is_cloned = true;
		task->clone_abi = tasks->items[thread].clone_abi;
		task->clone_number = tasks->items[thread].clone_number;
	}
	*map_insert(&tasks->leaders, (uint32_t)child.pid) = event->thread;
	ctf_put_text(&tasks->record, "parent_comm", parent.name);
	put_int(tasks, "parent_tid", parent.tid);
	put_int(tasks, "parent_pid", parent.pid);
	ctf_put_text(&tasks->record, "child_comm", child.name);
	put_int(tasks, "child_tid", child.tid);
	put_int(tasks, "child_pid", child.pid);
	put_event(tasks, "sched_process_fork", parent);
}

void ctf_tasks_put_process(struct ctf_tasks *tasks, const struct event *event)
{
	const struct process_change *change = event->process;
	struct ctf_place place = ctf_tasks_place(tasks, event->thread, event->time_ns);

	switch (change->what) {
	case PROCESS_FORK:
		put_fork(tasks, event);
		break;
	case PROCESS_EXEC:
		if (change->path)
			ctf_put_text(&tasks->record, "filename", change->path);
		put_int(tasks, "tid", place.tid);
		put_event(tasks, "sched_process_exec", place);
		break;
	case PROCESS_SIGNAL:
		put_int(tasks, "sig", change->signal);
		put_event(tasks, "signal_deliver", place);
		break;
	case PROCESS_EXIT:
		ctf_put_text(&tasks->record, "comm", place.name);
		put_int(tasks, "tid", place.tid);
		if (change->status >= 0)
			put_int(tasks, "weft_status", change->status);
		if (change->signal > 0)
			put_int(tasks, "weft_signal", change->signal);
		put_event(tasks, "sched_process_exit", place);
		break;
	}
}
