// Starts itself again by vfork and exec, then by posix_spawn with an empty
// environment. The vfork child leaves a call unfinished on the parent's stack.
// Right answer: the parent carries on, and both children's calls are recorded.
// calls: by_vfork 1
// calls: by_spawn 1
// calls: replace_self 1
// calls: child_work 20
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static volatile int calls;
static char self[4096], *args[] = { self, "child", NULL };

TRACED void child_work(void)
{
	calls++;
}

TRACED void replace_self(void)
{
	calls++;
	execv(self, args);
	_exit(1);
}

// NOLINTBEGIN(*vfork,*Vfork): a call in the child is what this case is about
TRACED pid_t by_vfork(void)
{
	pid_t pid = vfork();

	if (pid == 0)
		replace_self();
	calls++;
	return pid;
}
// NOLINTEND(*vfork,*Vfork)

TRACED pid_t by_spawn(void)
{
	pid_t pid;

	calls++;
	return posix_spawn(&pid, self, NULL, NULL, args, (char *[]){ NULL }) ? -1 : pid;
}

static int succeeded(pid_t pid)
{
	int status;

	return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1) {
		for (int i = 0; i < 10; i++)
			child_work();
		return calls != 10;
	}
	return verdict(readlink("/proc/self/exe", self, sizeof self - 1) > 0 &&
		       succeeded(by_vfork()) && succeeded(by_spawn()) && calls == 3);
}
