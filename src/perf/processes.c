#include <string.h>

#include "perf/session_state.h"
#include "trace/write/kernel_writer.h"

static void add_change(struct perf_session *session, struct perf_task *task, uint64_t time_ns,
		       struct process_change change)
{
	if (!session->setup.omits_processes)
		trace_writer_add_process(session->setup.writer, session_thread(session, task),
					 time_ns, &change);
}

static struct perf_task *task_of(struct perf_session *session, int32_t pid, int32_t tid)
{
	return perf_tasks_meet(&session->tasks, perf_task_ids(pid, tid, PERF_NO_CPU),
			       session->totals.end_ns);
}

void session_finish_exec(struct perf_session *session, int32_t pid, const char *path)
{
	const uint64_t *time_ns = map_find(&session->exec_time_of_pid, (uint32_t)pid);

	if (!time_ns)
		return;
	add_change(session, task_of(session, pid, pid), *time_ns,
		   (struct process_change){ PROCESS_EXEC, .path = path });
	map_remove(&session->exec_time_of_pid, (uint32_t)pid);
}

static void take_exec(struct perf_session *session, struct perf_task *task)
{
	session_finish_exec(session, task->ids.pid, NULL);
	perf_tasks_revive(&session->tasks, task);
	if (session->namer)
		memory_namer_end_program(session->namer, task->ids.pid);
	code_map_exec(session->setup.map, task->ids.pid, session->totals.end_ns);
	*map_insert(&session->exec_time_of_pid, (uint32_t)task->ids.pid) = session->totals.end_ns;
}

void session_take_name(struct perf_session *session, const struct perf_record *record)
{
	const struct perf_host *host = &session->setup.host;

	if (record->comm.tid <= 0)
		return;

	struct perf_task *task = task_of(session, record->comm.pid, record->comm.tid);

	snprintf(task->name, sizeof(task->name), "%s", record->comm.name);
	if (task->thread != NO_THREAD)
		host->rename_thread(host->context, session_thread(session, task), task->name);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		take_exec(session, task);
}

void session_take_fork(struct perf_session *session, const struct perf_record *record)
{
	struct pt_task ids = { record->task.pid, record->task.tid };
	struct pt_task parent_ids = { record->task.parent_pid, record->task.parent_tid };
	uint64_t time_ns = session->totals.end_ns;

	if (ids.pid <= 0 || ids.tid <= 0)
		return;
	// perf makes one up for each task that was running already.
	if (!record->time || record->misc & PERF_RECORD_MISC_FORK_EXEC) {
		task_of(session, ids.pid, ids.tid);
		return;
	}

	const struct perf_task *parent = perf_tasks_find(&session->tasks, parent_ids, time_ns);
	struct perf_task *task = perf_tasks_add(&session->tasks, ids, time_ns);

	if (parent)
		memcpy(task->name, parent->name, sizeof(task->name));
	if (ids.pid == parent_ids.pid)
		return;
	code_map_fork(session->setup.map, parent_ids.pid, ids.pid, time_ns);
	if (session->namer)
		memory_namer_fork(session->namer, parent_ids.pid, ids.pid);
	add_change(session, task, time_ns, (struct process_change){ PROCESS_FORK, parent_ids.pid });
}

// A recording of some threads does not know of the others.
static bool leader_has_exited(const struct perf_session *session, const struct perf_task *task)
{
	const struct perf_task *leader = perf_tasks_find(
		&session->tasks, (struct pt_task){ task->ids.pid, task->ids.pid }, UINT64_MAX);

	return leader && leader->has_exited;
}

void session_take_exit(struct perf_session *session, const struct perf_record *record)
{
	if (record->task.tid <= 0)
		return;

	struct perf_task *task = task_of(session, record->task.pid, record->task.tid);
	uint64_t time_ns = session->totals.end_ns;

	session_finish_exec(session, task->ids.pid, NULL);
	// The record has neither a status nor a signal.
	if (perf_tasks_end(&session->tasks, task, time_ns) && leader_has_exited(session, task)) {
		if (session->namer)
			memory_namer_end_program(session->namer, task->ids.pid);
		code_map_exit(session->setup.map, task->ids.pid, time_ns);
		add_change(session, task, time_ns,
			   (struct process_change){ PROCESS_EXIT, .status = -1 });
	}
	if (task->thread != NO_THREAD && !session->setup.omits_sched)
		trace_writer_end_kernel_thread(session->setup.writer,
					       session_thread(session, task));
}
