// Gives up the right to open files, as a sandboxed worker does, and only then
// starts a thread and makes enough calls to fill a trace buffer.
// Right answer: the program runs on normally and all the calls are recorded.
// calls: compute 100000
#include <pthread.h>
#include <sys/resource.h>

#include "case.h"

static volatile long calls;

TRACED void compute(void)
{
	calls++;
}

static void *work(void *arg)
{
	for (int i = 0; i < 50000; i++)
		compute();
	return arg;
}

int main(void)
{
	int good = !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 });
	pthread_t t;

	pthread_create(&t, NULL, work, NULL);
	pthread_join(t, NULL);
	work(NULL);
	good &= calls == 100000;
	return verdict(good);
}
