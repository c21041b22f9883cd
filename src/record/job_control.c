#include "record/job_control.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "process/proc.h"

enum {
	WATCH_INTERVAL_US = 50000
};

static bool is_foreground_job(void)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);

	return terminal >= 0 && tcgetpgrp(terminal) == getpgrp() && getsid(0) != getpgrp();
}

// Somebody may continue the child alone, and it would then wait for a recorder that never reads.
static _Noreturn void watch(pid_t child, pid_t recorder)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == recorder) {
		usleep(WATCH_INTERVAL_US);
		if (task_state(child) != 'T')
			kill(recorder, SIGCONT);
	}
	_exit(0);
}

void stop_with_child(pid_t child)
{
	siginfo_t news = { 0 };
	pid_t recorder = getpid();

	if (waitid(P_PID, (id_t)child, &news, WSTOPPED | WNOHANG | WNOWAIT) ||
	    news.si_code != CLD_STOPPED || !is_foreground_job())
		return;

	pid_t watcher = fork();

	if (watcher == 0)
		watch(child, recorder);
	if (watcher < 0)
		return;
	raise(news.si_status);
	kill(watcher, SIGKILL);
	waitpid(watcher, NULL, 0);
}
