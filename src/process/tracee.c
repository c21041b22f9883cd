#include "process/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/units.h"
#include "process/proc.h"

enum {
	OPTIONS = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
	SYSCALL_STOP = SIGTRAP | 0x80,
};

static long request(enum __ptrace_request what, pid_t tid, long data)
{
	return ptrace(what, tid, 0L, data);
}

static int stop_event(int status)
{
	return status >> 16;
}

// The signal that the thread was about to take, or 0.
static int pending_signal(int status)
{
	return stop_event(status) || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

struct error *tracee_seize(pid_t tid)
{
	return request(PTRACE_SEIZE, tid, OPTIONS) ? error_errno("ptrace was refused") : NULL;
}

void tracee_interrupt(pid_t tid)
{
	request(PTRACE_INTERRUPT, tid, 0);
}

bool tracee_stopped_at_exec(int status)
{
	return stop_event(status) == PTRACE_EVENT_EXEC;
}

bool tracee_stopped_for_signal(int status)
{
	return pending_signal(status);
}

void tracee_resume(pid_t tid, int status)
{
	bool job_control = stop_event(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;

	request(job_control ? PTRACE_LISTEN : PTRACE_CONT, tid, pending_signal(status));
}

void tracee_detach(pid_t tid, int status)
{
	request(PTRACE_DETACH, tid, pending_signal(status));
}

pid_t tracee_former_tid(pid_t pid)
{
	unsigned long former = (unsigned long)pid;

	request(PTRACE_GETEVENTMSG, pid, (long)&former);
	return (pid_t)former;
}

bool tracee_suspend_seccomp(pid_t tid)
{
	return !request(PTRACE_SETOPTIONS, tid, OPTIONS | PTRACE_O_SUSPEND_SECCOMP);
}

enum tracee_news tracee_poll(pid_t tid, int *status)
{
	siginfo_t news = { 0 };

	if (waitid(P_PID, (id_t)tid, &news, WEXITED | WSTOPPED | WNOWAIT | WNOHANG | __WALL))
		return TRACEE_ENDED;
	if (!news.si_pid)
		return TRACEE_RUNS;
	errno = ESRCH;
	if (news.si_code != CLD_TRAPPED ||
	    waitid(P_PID, (id_t)tid, &news, WSTOPPED | WNOHANG | __WALL) || !news.si_pid)
		return TRACEE_ENDED;
	*status = W_STOPCODE(news.si_status);
	return TRACEE_STOPPED;
}

static sigset_t child_news(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return set;
}

void tracee_hold_news(sigset_t *before)
{
	const sigset_t news = child_news();

	sigprocmask(SIG_BLOCK, &news, before);
}

bool tracee_await_news(void)
{
	const sigset_t news = child_news();

	return sigtimedwait(&news, NULL, &(struct timespec){ .tv_nsec = NS_PER_MS }) == SIGCHLD;
}

// Some of the news that was taken may have been of other children.
void tracee_release_news(const sigset_t *before)
{
	if (!sigismember(before, SIGCHLD))
		raise(SIGCHLD);
	sigprocmask(SIG_SETMASK, before, NULL);
}

// A process's leader that was killed has no status until its other threads have been reaped.
static bool await_stop(pid_t tid, int *status)
{
	enum tracee_news news;

	while ((news = tracee_poll(tid, status)) == TRACEE_RUNS) {
		if (!tracee_await_news() && task_state(tid) == 'Z') {
			errno = ESRCH;
			return false;
		}
	}
	return news == TRACEE_STOPPED;
}

static struct error *continue_to_stop(enum __ptrace_request how, pid_t tid, int *status)
{
	sigset_t before;

	tracee_hold_news(&before);
	bool has_stopped = !request(how, tid, pending_signal(*status)) && await_stop(tid, status);
	struct error *error =
		has_stopped ? NULL : error_errno("lost process %d while preparing it", tid);

	tracee_release_news(&before);
	return error;
}

// No signal with a handler can come: all are blocked, or the process has just executed a program.
// A job-control stop takes effect when the thread is detached.
struct error *tracee_step_to_syscall(pid_t tid)
{
	int status = 0;

	do
		TRY(continue_to_stop(PTRACE_SYSCALL, tid, &status));
	while (WSTOPSIG(status) != SYSCALL_STOP);
	return NULL;
}

struct error *tracee_stop_again(pid_t tid)
{
	int status = 0;

	do {
		tracee_interrupt(tid);
		TRY(continue_to_stop(PTRACE_CONT, tid, &status));
	} while (stop_event(status) != PTRACE_EVENT_STOP);
	return NULL;
}

static struct error *transfer(enum __ptrace_request what, pid_t tid, size_t size, const void *data)
{
	if (ptrace(what, tid, size, data))
		return error_errno("cannot reach the state of thread %d", tid);
	return NULL;
}

struct error *tracee_load_registers(pid_t tid, struct user_regs_struct *registers)
{
	return transfer(PTRACE_GETREGS, tid, 0, registers);
}

struct error *tracee_store_registers(pid_t tid, const struct user_regs_struct *registers)
{
	return transfer(PTRACE_SETREGS, tid, 0, registers);
}

struct error *tracee_load_signal_mask(pid_t tid, uint64_t *mask)
{
	return transfer(PTRACE_GETSIGMASK, tid, sizeof(*mask), mask);
}

struct error *tracee_store_signal_mask(pid_t tid, uint64_t mask)
{
	return transfer(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

struct tracee_rseq tracee_rseq(pid_t tid)
{
	struct __ptrace_rseq_configuration found = { 0 };

	ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, sizeof(found), &found);
	return (struct tracee_rseq){ found.rseq_abi_pointer, found.signature };
}
