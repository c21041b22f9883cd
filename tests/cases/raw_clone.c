// Makes a child process with clone(), which runs no fork handlers, and then
// parent and child make calls at the same time.
// Right answer: both streams of calls are complete and not mixed up.
// calls: in_parent 30000
// calls: in_child 20000
#define _GNU_SOURCE
#include <sched.h>
#include <sys/wait.h>

#include "case.h"

static volatile long parent_calls, child_calls;
static _Alignas(16) char stack[256 * 1024];

TRACED void in_parent(void)
{
	parent_calls++;
}
TRACED void in_child(void)
{
	child_calls++;
}

static int child(void *arg)
{
	(void)arg;
	for (int i = 0; i < 20000; i++)
		in_child();
	return child_calls != 20000;
}

int main(void)
{
	pid_t pid = clone(child, stack + sizeof stack, SIGCHLD, NULL);
	int status = -1;

	for (int i = 0; i < 30000; i++)
		in_parent();
	return verdict(waitpid(pid, &status, 0) == pid && !status && parent_calls == 30000);
}
