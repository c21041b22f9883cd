// syscalls N: makes N cheap system calls, each inside a function of its own.
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

TRACED long ask_parent(void)
{
	long result = SYS_getppid;

	// Made in place, so that as little as can be lies between it and the function's ends.
	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return result + 1;
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 1, 1000000), answered = 0, start = now_ns();

	for (long i = 0; i < count; i++)
		answered += ask_parent() > 0;
	return finish(answered, start);
}
