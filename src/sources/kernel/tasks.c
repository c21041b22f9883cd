#include "sources/kernel/tasks.h"

#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "sources/kernel/task_calls.h"
#include "trace/write/kernel_writer.h"

static struct kernel_task *task_in(const uint64_t *entry)
{
	return entry ? (struct kernel_task *)(uintptr_t)*entry : NULL;
}

static void task_destroy(struct kernel_task *task)
{
	buffer_deinit(&task->captures);
	buffer_deinit(&task->fields);
	buffer_deinit(&task->restart.captures);
	free(task);
}

// A call that is still open has lost its last record, which a gap counts.
static void end_task(struct kernel_tasks *tasks, struct kernel_task *task)
{
	task_tell(tasks, task, NEWS_REPLACED, 0);
	task_give_up_restart(tasks, task);
	trace_writer_end_kernel_thread(tasks->ledger->writer, task->thread);
	map_remove(&tasks->by_tid, (uint64_t)task->tid);
	tasks->recent = NULL;
	task_destroy(task);
}

static void add_disabled_gap(const struct kernel_tasks *tasks, const struct kernel_task *task,
			     unsigned parts, uint64_t time_ns)
{
	static const char *const reasons[] = {
		[KERNEL_PART(KERNEL_SYSCALLS)] = "system calls were disabled by weft ctl",
		[KERNEL_PART(KERNEL_SCHED)] = "scheduling was disabled by weft ctl",
		[KERNEL_PART(KERNEL_SYSCALLS) | KERNEL_PART(KERNEL_SCHED)] =
			"system calls and scheduling were disabled by weft ctl",
	};

	ledger_add_gap(tasks->ledger, task->thread, time_ns, LOST_UNKNOWN, reasons[parts]);
}

static struct kernel_task *add_task(struct kernel_tasks *tasks, pid_t pid, pid_t tid,
				    uint32_t thread)
{
	struct kernel_task *task = task_in(map_find(&tasks->by_tid, (uint64_t)tid));

	if (task)
		end_task(tasks, task);
	task = NEW(struct kernel_task);
	*task = (struct kernel_task){ pid, tid, thread };
	*map_insert(&tasks->by_tid, (uint64_t)tid) = (uintptr_t)task;
	map_insert(&tasks->live_pids, (uint64_t)pid);
	return task;
}

static struct kernel_task *add_new_task(struct kernel_tasks *tasks, pid_t pid, pid_t tid,
					const char *name)
{
	return add_task(tasks, pid, tid,
			ledger_claim_thread(tasks->ledger, CLAIMANT_KERNEL, pid, tid, name));
}

struct kernel_task *kernel_task_get(struct kernel_tasks *tasks, pid_t pid, pid_t tid,
				    const char *name)
{
	struct kernel_task *task = task_in(map_find(&tasks->by_tid, (uint64_t)tid));
	char found[TASK_NAME_SIZE] = "";

	if (task && task->pid == pid)
		return task;
	if (!name)
		task_name(tid, found);
	return add_new_task(tasks, pid, tid, name ?: found);
}

// A waker may act before its target has quite gone to sleep.
static void change_state(struct kernel_tasks *tasks, struct kernel_task *task, uint64_t kernel_ns,
			 const struct sched_change *change)
{
	uint64_t time_ns = ledger_time(tasks->ledger, kernel_ns);

	if (time_ns > task->state_ns)
		task->state_ns = time_ns;
	task->is_runnable = change->state == SCHED_RUNNABLE;
	trace_writer_add_sched(tasks->ledger->writer, task->thread, task->state_ns, change);
}

static void take_wake_up(struct kernel_tasks *tasks, struct kernel_task *task,
			 const struct switch_record *record)
{
	const struct kernel_wake_up *wake_up = &record->wake_up;
	struct sched_change change = { SCHED_RUNNABLE, wake_up->kind, record->cpu,
				       .waker_thread = NO_THREAD };

	if (wake_up->kind == WAKER_THREAD) {
		change.waker_tid = (int32_t)wake_up->tid;
		if (wake_up->waker_is_traced)
			change.waker_thread = ledger_find_thread(tasks->ledger, change.waker_tid);
		if (change.waker_thread == NO_THREAD)
			change.waker_name = wake_up->waker_is_traced ? "" : wake_up->name;
	}
	change_state(tasks, task, wake_up->time_ns, &change);
}

// A switch that the kernel did not report was at least as long ago as the task has run since. If
// the start of the task's wait is known, the length of that wait tells the time more closely.
static uint64_t time_of_switch(const struct kernel_tasks *tasks, const struct kernel_task *task,
			       const struct switch_record *record)
{
	uint64_t seen_ns = record->header.time_ns;
	uint64_t latest_ns = seen_ns - smaller(record->unseen.ran_ns, seen_ns);
	uint64_t queued_ns = tasks->ledger->clock->start_kernel_ns + task->state_ns;

	if (!task->is_runnable || !record->unseen.waited_ns)
		return latest_ns;
	return smaller(queued_ns + record->unseen.waited_ns, latest_ns);
}

static void take_switch(struct kernel_tasks *tasks, struct kernel_task *task,
			const struct switch_record *record)
{
	static const uint8_t states[] = { [KERNEL_SWITCHED_IN] = SCHED_RUNNING,
					  [KERNEL_PREEMPTED] = SCHED_RUNNABLE,
					  [KERNEL_BLOCKED] = SCHED_BLOCKED };

	if (record->wake_up.time_ns)
		take_wake_up(tasks, task, record);
	change_state(tasks, task, time_of_switch(tasks, task, record),
		     &(struct sched_change){ states[record->header.kind], .cpu = record->cpu,
					     .waker_thread = NO_THREAD });
}

static void add_process_event(const struct kernel_tasks *tasks, uint32_t thread,
			      const struct life_record *record, struct process_change change)
{
	trace_writer_add_process(tasks->ledger->writer, thread,
				 ledger_time(tasks->ledger, record->header.time_ns), &change);
}

// Two threads that end at once may each find itself the last.
static void take_process_end(struct kernel_tasks *tasks, const struct kernel_task *task,
			     const struct life_record *record)
{
	uint32_t leader = ledger_find_thread(tasks->ledger, task->pid);
	int status = (int)record->value;

	if (!map_find(&tasks->live_pids, (uint64_t)task->pid))
		return;
	map_remove(&tasks->live_pids, (uint64_t)task->pid);
	ledger_add_exit(tasks->ledger, leader == NO_THREAD ? task->thread : leader,
			ledger_time(tasks->ledger, record->header.time_ns),
			&(struct process_change){
				PROCESS_EXIT,
				.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
				.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
			});
}

static void take_life(struct kernel_tasks *tasks, struct kernel_task *task,
		      const struct life_record *record, size_t size)
{
	uint32_t kind = record->header.kind;

	if (kind == KERNEL_SIGNALLED)
		task_give_up_restart(tasks, task);
	else
		ledger_rename_thread(tasks->ledger, task->thread, record->name);
	if (kind == KERNEL_BORN && record->value)
		add_process_event(tasks, task->thread, record,
				  (struct process_change){ PROCESS_FORK, (int32_t)record->value });
	if (kind == KERNEL_BORN) {
		task->born_ns = ledger_time(tasks->ledger, record->header.time_ns);
		ledger_note_birth(tasks->ledger, task->thread, task->born_ns);
	}
	if (kind == KERNEL_BORN && tasks->off)
		add_disabled_gap(tasks, task, tasks->off, task->born_ns);
	if (kind == KERNEL_EXECUTED && tasks->reports_execs)
		add_process_event(
			tasks, task->thread, record,
			(struct process_change){
				PROCESS_EXEC,
				.path = size > sizeof(*record) ? (const char *)(record + 1) : "",
			});
	if (kind == KERNEL_SIGNALLED)
		add_process_event(tasks, task->thread, record,
				  (struct process_change){ PROCESS_SIGNAL,
							   .signal = (int32_t)record->value });
	if (kind == KERNEL_PROCESS_ENDED)
		take_process_end(tasks, task, record);
	if (kind == KERNEL_EXECUTED)
		task_tell(tasks, task, NEWS_EXECUTED, record->header.time_ns);
	if (kind == KERNEL_PROCESS_ENDED || kind == KERNEL_THREAD_ENDED) {
		task_tell(tasks, task, NEWS_ENDED, record->header.time_ns);
		end_task(tasks, task);
	}
}

// A thread that executes a program takes over its process's id, and that thread in the trace.
static void succeed_leader(struct kernel_tasks *tasks, pid_t pid, pid_t former_tid)
{
	struct kernel_task *former = task_in(map_find(&tasks->by_tid, (uint64_t)former_tid));
	uint32_t leader = ledger_find_thread(tasks->ledger, pid);

	if (former)
		end_task(tasks, former);
	if (leader != NO_THREAD)
		add_task(tasks, pid, pid, leader);
}

static struct kernel_task *task_of(struct kernel_tasks *tasks, const struct kernel_record *record)
{
	const struct life_record *life = (const struct life_record *)record;
	pid_t pid = (pid_t)record->pid, tid = (pid_t)record->tid;

	if (record->kind == KERNEL_BORN)
		return add_new_task(tasks, pid, tid, life->name);
	if (record->kind == KERNEL_EXECUTED && life->value != record->tid)
		succeed_leader(tasks, pid, (pid_t)life->value);
	if (!tasks->recent || tasks->recent->tid != tid || tasks->recent->pid != pid)
		tasks->recent = kernel_task_get(tasks, pid, tid,
						record->kind == KERNEL_FOUND ? life->name : NULL);
	return tasks->recent;
}

// A user's program can write anything to the ring.
static size_t least_size(const struct kernel_record *record, size_t size)
{
	if (size < sizeof(*record) || record->kind == KERNEL_FIELDS_UNUSED)
		return sizeof(*record);
	if (record->kind <= KERNEL_CALL_ENDED)
		return sizeof(struct call_record);
	if (record->kind <= KERNEL_BLOCKED)
		return sizeof(struct switch_record);
	return record->kind <= KERNEL_PROCESS_ENDED ? sizeof(struct life_record)
						    : sizeof(struct custom_record);
}

// A program that was running as its part was disabled may still have sent a record.
static bool is_disabled(const struct kernel_tasks *tasks, const struct kernel_record *record)
{
	unsigned off = tasks->off;

	if (tasks->fading && ledger_time(tasks->ledger, record->time_ns) >= tasks->fading_ns)
		off |= tasks->fading;
	if (!off)
		return false;
	if (record->kind <= KERNEL_CALL_ENDED || record->kind == KERNEL_FIELDS)
		return off & KERNEL_PART(KERNEL_SYSCALLS);
	if (record->kind <= KERNEL_BLOCKED)
		return off & KERNEL_PART(KERNEL_SCHED);
	return record->kind == KERNEL_CUSTOM && off == tasks->parts;
}

void kernel_tasks_take(struct kernel_tasks *tasks, const struct kernel_record *record, size_t size)
{
	if (size < least_size(record, size))
		return;
	bool is_life = record->kind >= KERNEL_FOUND && record->kind <= KERNEL_PROCESS_ENDED;

	if (tasks->watcher && (is_life || record->kind == KERNEL_CALL_ENDED))
		tasks->watcher->catch_up(tasks->watcher, record->time_ns, is_life);
	struct kernel_task *task = task_of(tasks, record);

	// After a loss they could be those of another call.
	if (record->lost || record->kind == KERNEL_FIELDS_UNUSED)
		task->fields.size = 0;
	if (record->lost) {
		task_give_up_restart(tasks, task);
		task->is_runnable = false;
		tasks->reported_lost += record->lost;
		ledger_add_gap(tasks->ledger, task->thread,
			       ledger_time(tasks->ledger, record->time_ns), record->lost,
			       KERNEL_RING_WAS_FULL);
	}
	if (is_disabled(tasks, record))
		return;
	if (record->kind <= KERNEL_CALL_ENDED)
		task_take_call(tasks, task, (const struct call_record *)record, size);
	else if (record->kind <= KERNEL_BLOCKED)
		take_switch(tasks, task, (const struct switch_record *)record);
	else if (record->kind <= KERNEL_PROCESS_ENDED)
		take_life(tasks, task, (const struct life_record *)record, size);
	else if (record->kind >= KERNEL_CUSTOM)
		task_take_custom(tasks, task, (const struct custom_record *)record, size);
}

bool kernel_tasks_any_alive(const struct kernel_tasks *tasks)
{
	MAP_FOR_EACH(entry, &tasks->by_tid) {
		struct kernel_task *task = task_in(&entry->value);
		char state = task_exists(task->pid, task->tid) ? task_state(task->tid) : 0;

		if (state && state != 'Z')
			return true;
	}
	return false;
}

void kernel_tasks_add_gaps(const struct kernel_tasks *tasks, uint64_t time_ns, const char *reason)
{
	MAP_FOR_EACH(entry, &tasks->by_tid) {
		const struct kernel_task *task = task_in(&entry->value);

		ledger_add_gap(tasks->ledger, task->thread, larger(time_ns, task->born_ns),
			       LOST_UNKNOWN, reason);
	}
}

void kernel_tasks_find_sleepers(struct kernel_tasks *tasks, const struct syscall_choice *choice)
{
	MAP_FOR_EACH(entry, &tasks->by_tid)
		task_find_sleep(tasks, task_in(&entry->value), choice);
}

void kernel_tasks_fade(struct kernel_tasks *tasks, unsigned parts, uint64_t time_ns)
{
	tasks->fading = parts;
	tasks->fading_ns = time_ns;
}

void kernel_tasks_disable_faded(struct kernel_tasks *tasks)
{
	MAP_FOR_EACH(entry, &tasks->by_tid) {
		struct kernel_task *task = task_in(&entry->value);

		if (tasks->fading & KERNEL_PART(KERNEL_SYSCALLS))
			task_abandon_call(tasks, task, tasks->fading_ns);
		add_disabled_gap(tasks, task, tasks->fading,
				 larger(tasks->fading_ns, task->born_ns));
	}
	tasks->off |= tasks->fading;
	tasks->fading = 0;
}

void kernel_tasks_enable(struct kernel_tasks *tasks, unsigned parts, uint64_t time_ns)
{
	tasks->off &= ~parts;
	if (parts & KERNEL_PART(KERNEL_SYSCALLS))
		tasks->calls_since_ns = time_ns;
}

void kernel_tasks_end_all(struct kernel_tasks *tasks, uint64_t time_ns)
{
	MAP_FOR_EACH(entry, &tasks->by_tid)
		task_abandon_call(tasks, task_in(&entry->value), time_ns);
}

void kernel_tasks_deinit(struct kernel_tasks *tasks)
{
	MAP_FOR_EACH(entry, &tasks->by_tid)
		task_destroy(task_in(&entry->value));
	map_deinit(&tasks->by_tid);
	map_deinit(&tasks->live_pids);
	buffer_deinit(&tasks->joined);
}
