#include "base/threads.h"

#include <sched.h>
#include <signal.h>

unsigned usable_cpus(void)
{
	cpu_set_t cpus;

	// It fails only where the machine has more than the set can hold.
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : (unsigned)CPU_COUNT(&cpus);
}

bool worker_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool has_started = pthread_create(thread, NULL, run, context) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return has_started;
}
