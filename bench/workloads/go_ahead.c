// Linked into a workload, it prints "waiting PID" and holds back main until a line of input.
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void await_go_ahead(void)
{
	dprintf(STDOUT_FILENO, "waiting %d\n", getpid());
	if (getchar() == EOF)
		_exit(1);
}
