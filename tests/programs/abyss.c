// Recurses a million frames deep, on a thread whose stack has room for that.
#include <pthread.h>

#include "../cases/case.h"

enum {
	DEPTH = 1000000
};

static volatile long calls;

TRACED void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	calls++;
}

static void *run(void *unused)
{
	descend(DEPTH);
	return unused;
}

int main(void)
{
	pthread_attr_t large;
	pthread_t thread;

	pthread_attr_init(&large);
	pthread_attr_setstacksize(&large, 256 << 20);
	pthread_create(&thread, &large, run, NULL);
	pthread_join(thread, NULL);
	return calls != DEPTH;
}
