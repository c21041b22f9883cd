#include "sources/pmu/processes.h"

#include <sys/wait.h>

#include "base/memory.h"
#include "base/units.h"
#include "process/exit_watch.h"

// A process is watched closely for this long after one of its threads has exited. The others are
// looked at as often, since that record may be lost.
#define REVIEW_INTERVAL_NS (500 * NS_PER_MS)

struct process {
	struct exit_watch watch;
	uint32_t thread;      // its first
	int status;           // as waitpid gives it, or -1
	uint64_t exec_ns;     // while the program's file has yet to be mapped; otherwise 0
	uint64_t exit_ns;     // of the last thread that did, or 0
	uint64_t seen_end_ns; // when it was found to have ended, or 0
};

struct pmu_processes {
	struct ledger *ledger;
	bool writes_changes;
	VECTOR(struct process) list;
	struct map index_of_pid;
	uint64_t next_review_ns;
};

struct pmu_processes *pmu_processes_create(struct ledger *ledger, bool writes_changes)
{
	struct pmu_processes *processes = NEW(struct pmu_processes);

	*processes = (struct pmu_processes){ ledger, writes_changes };
	return processes;
}

void pmu_processes_destroy(struct pmu_processes *processes)
{
	VECTOR_FOR_EACH(process, &processes->list)
		exit_watch_deinit(&process->watch);
	VECTOR_DEINIT(&processes->list);
	map_deinit(&processes->index_of_pid);
	free(processes);
}

static struct process *find(const struct pmu_processes *processes, pid_t pid)
{
	const uint64_t *index = map_find(&processes->index_of_pid, (uint64_t)pid);

	return index ? &processes->list.items[*index] : NULL;
}

static struct process *add(struct pmu_processes *processes, pid_t pid, uint32_t thread)
{
	*map_insert(&processes->index_of_pid, (uint64_t)pid) = processes->list.count;
	struct process *process =
		VECTOR_PUSH(&processes->list, (struct process){ .thread = thread, .status = -1 });

	exit_watch_init(&process->watch, pid);
	return process;
}

static void add_change(const struct pmu_processes *processes, const struct process *process,
		       uint64_t time_ns, struct process_change change)
{
	if (processes->writes_changes)
		trace_writer_add_process(processes->ledger->writer, process->thread, time_ns,
					 &change);
}

// The last in the list takes its place.
static void end(struct pmu_processes *processes, struct process *process, uint64_t time_ns)
{
	int status = process->status;
	const struct process_change exit = {
		PROCESS_EXIT,
		.status = status >= 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
		.signal = status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0,
	};

	if (processes->writes_changes)
		ledger_add_exit(processes->ledger, process->thread, process->exit_ns ?: time_ns,
				&exit);
	exit_watch_deinit(&process->watch);
	*map_find(&processes->index_of_pid, (uint64_t)VECTOR_LAST(&processes->list)->watch.pid) =
		(uint64_t)(process - processes->list.items);
	map_remove(&processes->index_of_pid, (uint64_t)process->watch.pid);
	*process = processes->list.items[--processes->list.count];
}

static void take_fork(struct pmu_processes *processes, const struct perf_record *record,
		      uint32_t thread, uint64_t time_ns)
{
	struct process *earlier = find(processes, record->task.pid);

	if (record->task.pid != record->task.tid)
		return;
	if (earlier)
		end(processes, earlier, time_ns);
	add_change(processes, add(processes, record->task.pid, thread), time_ns,
		   (struct process_change){ PROCESS_FORK, record->task.parent_pid });
}

static void take_name(struct pmu_processes *processes, const struct perf_record *record,
		      uint32_t thread, uint64_t time_ns)
{
	struct process *process =
		find(processes, record->comm.pid) ?: add(processes, record->comm.pid, thread);

	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		process->exec_ns = time_ns;
}

// An exec maps the program before its loader.
static void take_mapping(struct pmu_processes *processes, const struct perf_mapping *mapping)
{
	struct process *process = find(processes, mapping->pid);

	if (!process || !process->exec_ns || mapping->path[0] != '/' || mapping->path[1] == '/')
		return;
	add_change(processes, process, process->exec_ns,
		   (struct process_change){ PROCESS_EXEC, .path = mapping->path });
	process->exec_ns = 0;
}

// The kernel lets go of a program that gains privileges, as if it had exited inside its exec.
static void take_exit(struct pmu_processes *processes, const struct perf_record *record,
		      uint64_t time_ns)
{
	struct process *process = find(processes, record->task.pid);

	if (!process)
		return;
	if (process->exec_ns)
		ledger_add_gap(processes->ledger, process->thread, time_ns, LOST_UNKNOWN,
			       "perf does not follow a program that is set-uid or unreadable");
	process->exit_ns = process->exec_ns ? 0 : time_ns;
	process->exec_ns = 0;
}

void pmu_processes_take(struct pmu_processes *processes, const struct perf_record *record,
			uint32_t thread, uint64_t time_ns)
{
	if (record->type == PERF_RECORD_MMAP2)
		take_mapping(processes, &record->mapping);
	else if (thread == NO_THREAD)
		return;
	else if (record->type == PERF_RECORD_FORK)
		take_fork(processes, record, thread, time_ns);
	else if (record->type == PERF_RECORD_COMM)
		take_name(processes, record, thread, time_ns);
	else if (record->type == PERF_RECORD_EXIT)
		take_exit(processes, record, time_ns);
}

void pmu_processes_note_status(struct pmu_processes *processes, pid_t pid, int status)
{
	struct process *process = find(processes, pid);

	if (process)
		process->status = status;
}

static void look_at(const struct pmu_processes *processes, struct process *process)
{
	exit_watch_poll(&process->watch);
	if (!process->watch.has_ended && (process->watch.fd >= 0 || task_lives(process->watch.pid)))
		return;
	process->seen_end_ns = trace_clock_peek_ns(processes->ledger->clock);
	if (process->status < 0)
		process->status = exit_watch_status(&process->watch);
}

void pmu_processes_poll(struct pmu_processes *processes, uint64_t settled_ns)
{
	bool reviews = settled_ns >= processes->next_review_ns;

	if (reviews)
		processes->next_review_ns = settled_ns + REVIEW_INTERVAL_NS;
	for (size_t i = processes->list.count; i--;) {
		struct process *process = &processes->list.items[i];

		if (!process->seen_end_ns &&
		    (reviews ||
		     (process->exit_ns && settled_ns < process->exit_ns + REVIEW_INTERVAL_NS)))
			look_at(processes, process);
		if (process->seen_end_ns && process->seen_end_ns < settled_ns)
			end(processes, process, process->seen_end_ns);
	}
}

bool pmu_processes_has(const struct pmu_processes *processes, pid_t pid)
{
	return find(processes, pid);
}

bool pmu_processes_has_any(const struct pmu_processes *processes)
{
	return processes->list.count;
}

void pmu_processes_add_gaps(const struct pmu_processes *processes, uint64_t time_ns,
			    const char *reason)
{
	CLEANUP(pid_list_deinit) pid_list tids = { 0 };

	VECTOR_FOR_EACH(process, &processes->list)
		list_threads(process->watch.pid, &tids);
	VECTOR_FOR_EACH(tid, &tids) {
		uint32_t thread = ledger_find_thread(processes->ledger, *tid);

		if (thread != NO_THREAD)
			ledger_add_gap(processes->ledger, thread, time_ns, LOST_UNKNOWN, reason);
	}
}
