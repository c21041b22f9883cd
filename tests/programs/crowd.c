// crowd BATCHES THREADS CALLS: runs so many batches of threads, each batch all alive at once.
#include <pthread.h>
#include <stdlib.h>

#include "../cases/case.h"

static pthread_barrier_t all_alive;
static _Atomic long calls;
static long calls_each;

TRACED void step(void)
{
	calls++;
}

TRACED void *member(void *unused)
{
	step();
	pthread_barrier_wait(&all_alive);
	for (long i = 1; i < calls_each; i++)
		step();
	return unused;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	long batches = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	calls_each = strtol(argv[3], NULL, 10);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 << 10);
	pthread_barrier_init(&all_alive, NULL, count);
	for (long batch = 0; batch < batches; batch++) {
		for (long i = 0; i < count; i++)
			if (pthread_create(&threads[i], &small, member, NULL))
				abort();
		for (long i = 0; i < count; i++)
			pthread_join(threads[i], NULL);
	}
	free(threads);
	return calls != batches * count * calls_each;
}
