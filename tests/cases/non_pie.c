// A program linked at a fixed low address, far from where shared libraries go,
// so a 32-bit jump from its code cannot reach them.
// Right answer: it runs unchanged and its calls are recorded in both threads.
// flags: -fno-pie -no-pie
// calls: square 200
#include <pthread.h>

#include "case.h"

static volatile long calls, total;

TRACED long square(long x)
{
	calls++;
	return x * x;
}

static void *work(void *arg)
{
	for (long x = 1; x <= 100; x++)
		total += square(x);
	return arg;
}

int main(void)
{
	pthread_t t;

	work(NULL);
	pthread_create(&t, NULL, work, NULL);
	pthread_join(t, NULL);
	return verdict(calls == 200 && total == 2 * 338350);
}
