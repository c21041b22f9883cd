#include "process/pause.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/units.h"
#include "process/refusals.h"
#include "process/tracee.h"

// The other threads wait meanwhile. One that only lacks a CPU gets longer.
#define SLEEPER_PATIENCE_NS (2 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S

enum {
	ROUNDS_MAX = 1000
};

struct gathering {
	struct pause *pause;
	pid_list processes;                  // which share one address space
	struct map met;                      // by thread id
	VECTOR(struct paused_thread) seized; // and not yet stopped
};

static const struct gathering *volatile seizing;

static void gathering_deinit(struct gathering *gathering)
{
	VECTOR_DEINIT(&gathering->processes);
	VECTOR_DEINIT(&gathering->seized);
	map_deinit(&gathering->met);
}

static struct error *with_errnum(struct error *error, int errnum)
{
	error->errnum = errnum;
	return error;
}

static bool share_memory(pid_t pid, pid_t other)
{
	return pid != other && syscall(SYS_kcmp, pid, other, KCMP_VM, 0, 0) == 0;
}

static pid_t eldest_sharer(pid_t pid)
{
	for (;;) {
		CLEANUP(task_status_deinit) struct task_status status;

		if (!task_status_init(&status, pid) || !share_memory(pid, status.parent_pid))
			return pid;
		pid = status.parent_pid;
	}
}

// A leader's status is left for whoever waits for the process.
static void reap(const struct paused_thread *thread)
{
	siginfo_t news = { 0 };

	if (thread->tid != thread->pid &&
	    !waitid(P_PID, (id_t)thread->tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) &&
	    news.si_pid && news.si_code != CLD_TRAPPED)
		waitid(P_PID, (id_t)thread->tid, &news, WEXITED | WNOHANG | __WALL);
}

// A thread that executes a program cannot be seized until we have reaped the others.
static void reap_while_seizing(int number)
{
	int saved_errno = errno;

	VECTOR_FOR_EACH(thread, &seizing->seized)
		reap(thread);
	VECTOR_FOR_EACH(thread, &seizing->pause->threads)
		reap(thread);
	errno = saved_errno;
}

static struct error *seize(struct gathering *gathering, pid_t tid)
{
	sigset_t news, held;

	sigemptyset(&news);
	sigaddset(&news, SIGCHLD);
	seizing = gathering;
	sigprocmask(SIG_UNBLOCK, &news, &held);
	struct error *error = tracee_seize(tid);

	sigprocmask(SIG_SETMASK, &held, NULL);
	seizing = NULL;
	return error;
}

static struct error *seize_thread(struct gathering *gathering, pid_t pid, pid_t tid)
{
	CLEANUP(task_status_deinit) struct task_status status = { 0 };
	struct error *error = seize(gathering, tid);
	bool is_ours = !error || (task_status_init(&status, tid) && status.tracer_pid == gettid());

	if (is_ours)
		VECTOR_PUSH(&gathering->seized, (struct paused_thread){ pid, tid });
	else if (!task_has_ended(tid))
		return explain_ptrace_refusal(error, tid);
	error_free(error);
	return NULL;
}

static struct error *seize_listed(struct gathering *gathering)
{
	VECTOR_FOR_EACH(pid, &gathering->processes) {
		CLEANUP(pid_list_deinit) pid_list tids = { 0 };

		list_threads(*pid, &tids);
		VECTOR_FOR_EACH(tid, &tids)
			if (!(*map_insert(&gathering->met, (uint64_t)*tid))++)
				TRY(seize_thread(gathering, *pid, *tid));
	}
	return NULL;
}

static struct error *seize_new_threads(struct gathering *gathering)
{
	const struct sigaction reaper = { .sa_handler = reap_while_seizing,
					  .sa_flags = SA_RESTART };
	struct sigaction before;

	sigaction(SIGCHLD, &reaper, &before);
	struct error *error = seize_listed(gathering);

	sigaction(SIGCHLD, &before, NULL);
	return error;
}

// A few calls fail with EINTR at any stop. They now do so only if a signal handler runs.
static struct error *restart_interrupted_call(struct paused_thread *thread)
{
	struct user_regs_struct *registers = &thread->registers;

	if (!paused_thread_in_syscall(thread) || registers->rax != (uint64_t)-EINTR ||
	    registers->orig_rax == SYS_close)
		return NULL;
	registers->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
	return paused_thread_store(thread);
}

static struct error *take_stopped(struct pause *pause, struct paused_thread thread)
{
	struct paused_thread *taken = VECTOR_PUSH(&pause->threads, thread);
	struct error *error = tracee_load_registers(thread.tid, &taken->registers)
				      ?: restart_interrupted_call(taken);

	return error ? with_errnum(error, EAGAIN) : NULL;
}

static struct error *check_patience(const struct pause *pause, pid_t tid)
{
	uint64_t waited_ns = monotonic_ns() - pause->start_ns;

	if (waited_ns < SLEEPER_PATIENCE_NS || (waited_ns < PATIENCE_NS && task_state(tid) != 'D'))
		return NULL;
	return with_errnum(
		error_remedy(error_new("its thread %d cannot be stopped: it waits in the kernel, "
				       "as for a disk or a vfork child",
				       tid),
			     "try again when that is over"),
		EAGAIN);
}

// A signal is delivered at once, so that none is lost with us. The thread stops in its handler.
static struct error *await_thread(struct pause *pause, struct paused_thread thread)
{
	for (;;) {
		int status;
		enum tracee_news news = tracee_poll(thread.tid, &status);

		if (news == TRACEE_STOPPED && tracee_stopped_for_signal(status)) {
			tracee_interrupt(thread.tid);
			tracee_resume(thread.tid, status);
		} else if (news == TRACEE_STOPPED) {
			return take_stopped(pause, thread);
		} else if (news == TRACEE_ENDED ||
			   (!tracee_await_news() && task_has_ended(thread.tid))) {
			reap(&thread);
			return NULL;
		} else {
			TRY(check_patience(pause, thread.tid));
		}
	}
}

// Goes on after a failure, since only a thread that has stopped can be let go.
static struct error *stop_seized(struct gathering *gathering)
{
	struct error *first = NULL;

	gathering->pause->start_ns = gathering->pause->start_ns ?: monotonic_ns();
	VECTOR_FOR_EACH(thread, &gathering->seized)
		tracee_interrupt(thread->tid);
	VECTOR_FOR_EACH(thread, &gathering->seized)
		first = error_first(first, await_thread(gathering->pause, *thread));
	gathering->seized.count = 0;
	return first;
}

static void add_sharers(struct gathering *gathering)
{
	CLEANUP(pid_list_deinit) pid_list children = { 0 };
	const struct pause *pause = gathering->pause;

	VECTOR_FOR_EACH(thread, &pause->threads)
		list_children(thread->tid, &children);
	VECTOR_FOR_EACH(child, &children)
		if (!map_find(&gathering->met, (uint64_t)*child) &&
		    share_memory(*child, pause->threads.items[0].tid))
			VECTOR_PUSH(&gathering->processes, *child);
}

// A list of threads can miss one while others end, but their number is exact.
static bool has_all(const struct gathering *gathering)
{
	size_t expected = 0;

	VECTOR_FOR_EACH(pid, &gathering->processes) {
		CLEANUP(task_status_deinit) struct task_status status;

		if (task_status_init(&status, *pid))
			expected += status.threads - (status.state == 'Z');
	}
	return expected == gathering->pause->threads.count;
}

static struct error *gather(struct gathering *gathering)
{
	for (int round = 0; round < ROUNDS_MAX; round++) {
		struct error *refusal = seize_new_threads(gathering);

		TRY(error_first(refusal, stop_seized(gathering)));
		add_sharers(gathering);
		if (!has_all(gathering)) {
			tracee_await_news();
			continue;
		}
		if (!gathering->pause->threads.count)
			return with_errnum(error_new("it has ended"), ESRCH);
		return NULL;
	}
	return with_errnum(error_new("its threads keep changing"), EAGAIN);
}

// Otherwise the first threads to go on would keep us from letting the others go.
static bool hurry(void)
{
	return sched_getscheduler(0) == SCHED_OTHER &&
	       !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
}

struct error *pause_init(struct pause *pause, pid_t pid)
{
	CLEANUP(gathering_deinit) struct gathering gathering = { pause };
	sigset_t all;

	*pause = (struct pause){ .has_begun = true, .is_hurrying = hurry() };
	tracee_hold_news(&pause->own_signal_mask);
	// Ctrl-Z must not stop us while the program waits.
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	VECTOR_PUSH(&gathering.processes, eldest_sharer(pid));
	struct error *error = gather(&gathering);

	if (error)
		pause_end(pause);
	return error;
}

uint64_t pause_end(struct pause *pause)
{
	VECTOR_FOR_EACH(thread, &pause->threads)
		tracee_detach(thread->tid, 0);
	uint64_t end_ns = monotonic_ns();

	VECTOR_DEINIT(&pause->threads);
	if (pause->is_hurrying)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	tracee_release_news(&pause->own_signal_mask);
	pause->has_begun = false;
	return end_ns;
}

struct error *paused_thread_store(const struct paused_thread *thread)
{
	return tracee_store_registers(thread->tid, &thread->registers);
}
