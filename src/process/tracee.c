#include "process/tracee.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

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

static bool await_stop(pid_t tid, int *status)
{
	siginfo_t news = { 0 };

	while (waitid(P_PID, (id_t)tid, &news, WEXITED | WSTOPPED | WNOWAIT | __WALL))
		if (errno != EINTR)
			return false;
	errno = ESRCH;
	if (news.si_code != CLD_TRAPPED ||
	    waitid(P_PID, (id_t)tid, &news, WSTOPPED | WNOHANG | __WALL) || !news.si_pid)
		return false;
	*status = W_STOPCODE(news.si_status);
	return true;
}

// Signals are passed on at once: just after an exec none has a handler. A job-control stop takes
// effect when the thread is detached.
struct error *tracee_step_to_syscall(pid_t tid)
{
	int status = 0;

	do {
		if (request(PTRACE_SYSCALL, tid, pending_signal(status)) ||
		    !await_stop(tid, &status))
			return error_errno("lost process %d while preparing it", tid);
	} while (WSTOPSIG(status) != SYSCALL_STOP);
	return NULL;
}
