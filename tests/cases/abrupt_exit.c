// One child ends with _exit and another with SIGKILL, both from inside a call, so
// no exit handler or destructor runs in either.
// Right answer: all calls up to and including the last one are in the trace.
// calls: progress 200
// calls: leave_now 1
// calls: die_now 1
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static volatile int calls;

TRACED void progress(void)
{
	calls++;
}
TRACED void leave_now(void)
{
	_exit(calls);
}

TRACED void die_now(void)
{
	if (calls == 100)
		raise(SIGKILL);
	_exit(1);
}

static int status_of(void (*ending)(void))
{
	int status = -1;

	if (fork() == 0) {
		for (int i = 0; i < 100; i++)
			progress();
		ending();
	}
	wait(&status);
	return status;
}

int main(void)
{
	return verdict(status_of(leave_now) == 100 << 8 && status_of(die_now) == SIGKILL);
}
