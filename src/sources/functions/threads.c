#include "sources/functions/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/units.h"
#include "sources/functions/rings.h"

#define CHECK_INTERVAL_MAX_NS (500 * NS_PER_MS)

enum {
	CHECKS_PER_LIFE = 16
};

static void *find_pointer(const struct map *map, pid_t id)
{
	const uint64_t *value = map_find(map, (uint64_t)id);

	return value ? (void *)(uintptr_t)*value : NULL;
}

struct traced_thread *thread_find(const struct function_source *source, pid_t tid)
{
	return find_pointer(&source->threads_by_tid, tid);
}

static struct traced_process *process_get(struct function_source *source, pid_t pid)
{
	struct traced_process *process = find_pointer(&source->processes_by_pid, pid);

	if (!process) {
		process = NEW(struct traced_process);
		process->pid = pid;
		process->exit_watch = NO_EXIT_WATCH;
		if (!source->ledger->kernel_follows_tasks)
			exit_watch_init(&process->exit_watch, pid);
		*map_insert(&source->processes_by_pid, (uint64_t)pid) = (uintptr_t)process;
	}
	return process;
}

// A thread that has already gone had its creator's name.
static uint32_t claim_thread(const struct function_source *source, pid_t pid, pid_t tid,
			     pid_t parent_pid)
{
	const struct traced_thread *creator =
		thread_find(source, pid) ?: thread_find(source, parent_pid);
	char name[TASK_NAME_SIZE] = "";

	if (!task_name(tid, name) && creator)
		memcpy(name, source->ledger->threads.items[creator->trace_thread].name,
		       sizeof(name));
	return ledger_claim_thread(source->ledger, CLAIMANT_FUNCTIONS, pid, tid, name);
}

struct traced_thread *thread_get(struct function_source *source, pid_t pid, pid_t tid,
				 pid_t parent_pid, uint64_t time_ns)
{
	struct traced_thread *thread = thread_find(source, tid);

	if (thread && thread->process->pid == pid)
		return thread;
	if (thread) // the id has been reused
		thread->dead = true;
	thread = *VECTOR_PUSH(&source->threads, NEW(struct traced_thread));
	thread->process = process_get(source, pid);
	thread->tid = tid;
	thread->born_ns = thread->alive_ns = time_ns;
	thread->trace_thread = claim_thread(source, pid, tid, parent_pid);
	call_tracker_init(&thread->tracker, source->writer, thread->trace_thread,
			  &source->modules.sites, &thread->process->sides);
	*map_insert(&source->threads_by_tid, (uint64_t)tid) = (uintptr_t)thread;
	if (!thread->process->threads++ && parent_pid && !source->ledger->kernel_follows_tasks)
		trace_writer_add_process(source->writer, thread->trace_thread, time_ns,
					 &(struct process_change){ PROCESS_FORK, parent_pid });
	return thread;
}

void thread_rename(struct function_source *source, struct traced_thread *thread, const char *name)
{
	if (!source->ledger->kernel_follows_tasks)
		ledger_rename_thread(source->ledger, thread->trace_thread, name);
}

void thread_refresh_name(struct function_source *source, struct traced_thread *thread)
{
	char name[TASK_NAME_SIZE];

	if (!source->ledger->kernel_follows_tasks && task_name(thread->tid, name))
		thread_rename(source, thread, name);
}

void thread_leave_image(struct function_source *source, struct traced_thread *thread,
			uint64_t time_ns)
{
	VECTOR_FOR_EACH(ring, &thread->rings) {
		// Nothing is known of the calls that were open when the loss began.
		if (ring_report_loss(source, *ring, SHARED_LOAD(ring_head(*ring)->lost)))
			time_ns = 0;
		ring_release(*ring);
	}
	thread->rings.count = 0;
	thread->is_adopted = false;
	heap_watch_end_call(&source->heap, &thread->allocating);
	call_tracker_close_all(&thread->tracker, time_ns);
}

uint64_t thread_end_ns(const struct traced_thread *thread)
{
	return thread->process->exit_ns ?: thread->alive_ns;
}

void process_note_exit(struct function_source *source, struct traced_thread *thread, int status,
		       int signal, uint64_t time_ns)
{
	const struct process_change change = { PROCESS_EXIT, .status = status, .signal = signal };

	if (thread->process->exit_ns)
		return;
	thread->process->exit_ns = time_ns;
	if (!source->ledger->kernel_follows_tasks)
		ledger_add_exit(source->ledger, thread->trace_thread, time_ns, &change);
}

void process_note_status(struct function_source *source, struct traced_thread *thread, int status)
{
	process_note_exit(source, thread, WIFEXITED(status) ? WEXITSTATUS(status) : -1,
			  WIFSIGNALED(status) ? WTERMSIG(status) : 0, source->clock->now.ns);
}

void process_set_unfollowed(struct traced_process *process, const char *path, struct error *why,
			    uint64_t time_ns)
{
	error_free(process->unfollowed);
	free(process->unfollowed_path);
	process->unfollowed = why;
	process->unfollowed_path = why ? xstrdup(path) : NULL;
	process->unfollowed_ns = time_ns;
}

void process_confirm_unfollowed(struct function_source *source, struct traced_thread *thread)
{
	struct traced_process *process = thread->process;
	uint64_t time_ns = process->unfollowed_ns;

	if (!process->unfollowed)
		return;
	AUTO_FREE char *reason = xasprintf("%s ran untraced: %s", process->unfollowed_path,
					   process->unfollowed->message);
	const struct process_change change = { PROCESS_EXEC, .path = process->unfollowed_path };

	call_tracker_close_all(&thread->tracker, time_ns);
	trace_writer_add_process(source->writer, thread->trace_thread, time_ns, &change);
	ledger_add_gap(source->ledger, thread->trace_thread, time_ns, LOST_UNKNOWN, reason);
	process->executable_inode = 0;
	process_set_unfollowed(process, NULL, NULL, 0);
}

// Catches an exec made by code that has no hook.
static void check_executable(struct function_source *source, struct traced_thread *leader)
{
	struct traced_process *process = leader->process;

	if (!process->executable_inode || process->unfollowed || source->seized.count)
		return;
	AUTO_CLOSE int fd = proc_open(process->pid, "exe", O_PATH);
	struct stat facts;

	if (fd < 0 || fstat(fd, &facts) || facts.st_ino == process->executable_inode)
		return;
	AUTO_FREE char *path = proc_link(process->pid, "exe");

	process_set_unfollowed(process, path ?: "a program",
			       error_new("weft did not see the exec that started it"),
			       leader->alive_ns);
	process->executable_inode = 0;
}

void threads_check(struct function_source *source, bool all)
{
	uint64_t now = source->clock->now.ns;

	VECTOR_FOR_EACH(entry, &source->threads) {
		struct traced_thread *thread = *entry;
		uint64_t interval = (now - thread->born_ns) / CHECKS_PER_LIFE;
		bool due = now >= thread->next_check_ns;
		struct exit_watch *watch = &thread->process->exit_watch;

		if (thread->tid == watch->pid)
			exit_watch_poll(watch);
		if (thread->dead || !(due || all || watch->has_ended))
			continue;
		thread->dead = !task_exists(thread->process->pid, thread->tid);
		if (!thread->dead && (thread->rings.count || thread->is_adopted) &&
		    thread->tid == thread->process->pid)
			thread->zombie = task_state(thread->tid) == 'Z';
		watch->leader_left |= thread->zombie && !watch->has_ended;
		if (thread->dead || thread->zombie || watch->has_ended || !due)
			continue;
		if (thread->tid == thread->process->pid)
			check_executable(source, thread);
		thread_refresh_name(source, thread);
		thread->alive_ns = now;
		thread->next_check_ns =
			now + (interval < CHECK_INTERVAL_MAX_NS ? interval : CHECK_INTERVAL_MAX_NS);
	}
}

static void process_release(struct function_source *source, struct traced_process *process)
{
	if (--process->threads)
		return;
	map_remove(&source->processes_by_pid, (uint64_t)process->pid);
	side_stacks_deinit(&process->sides);
	exit_watch_deinit(&process->exit_watch);
	free(process);
}

// Where neither the kernel's source nor waitpid will say how it ended.
static void check_vanishing(struct function_source *source, struct traced_thread *thread)
{
	struct traced_process *process = thread->process;
	CLEANUP(task_status_deinit) struct task_status status = { 0 };

	if (source->ledger->kernel_follows_tasks || process->exit_ns || process->has_vanished ||
	    task_lives(process->pid) ||
	    (task_status_init(&status, process->pid) && status.parent_pid == getpid()))
		return;
	int exit_status = exit_watch_status(&process->exit_watch);

	process->has_vanished = true;
	process_confirm_unfollowed(source, thread);
	if (exit_status >= 0) {
		process_note_status(source, thread, exit_status);
	} else if (process->executable_inode) {
		AUTO_FREE char *reason = xasprintf(
			"process %d ended without calling exit, as in a crash", process->pid);

		ledger_note_crash(source->ledger, thread->trace_thread, source->clock->now.ns,
				  reason);
	}
}

static void thread_destroy(struct function_source *source, struct traced_thread *thread)
{
	struct traced_process *process = thread->process;

	if (process->threads == 1 || thread->tid == process->pid)
		process_confirm_unfollowed(source, thread);
	if (process->threads == 1)
		check_vanishing(source, thread);
	thread_leave_image(source, thread, thread_end_ns(thread));
	source->totals.calls += thread->tracker.calls;
	call_tracker_deinit(&thread->tracker);
	if (thread_find(source, thread->tid) == thread)
		map_remove(&source->threads_by_tid, (uint64_t)thread->tid);
	process_release(source, process);
	VECTOR_DEINIT(&thread->rings);
	free(thread);
}

static bool has_unread_events(const struct traced_thread *thread)
{
	VECTOR_FOR_EACH(ring, &thread->rings)
		if ((*ring)->tail != (*ring)->head)
			return true;
	return false;
}

void threads_bury(struct function_source *source)
{
	size_t kept = 0;

	VECTOR_FOR_EACH(entry, &source->threads) {
		struct traced_thread *thread = *entry;

		if (thread->dead && (source->stopped || !has_unread_events(thread))) {
			thread_destroy(source, thread);
			continue;
		}
		if (thread->zombie && !has_unread_events(thread)) {
			if (thread->process->exit_watch.has_ended && thread->process->threads == 1)
				check_vanishing(source, thread);
			thread_leave_image(source, thread, thread_end_ns(thread));
		}
		source->threads.items[kept++] = thread;
	}
	source->threads.count = kept;
}
