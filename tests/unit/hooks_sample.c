// Links in each function of the C library that needs a hook.
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
	void *volatile wanted[] = {
		vfork, fork,    clone, pthread_create, execve,      fexecve, prctl,
		_exit, syscall, setns, unshare,        sigaltstack, longjmp,
	};

	return !wanted[0];
}
