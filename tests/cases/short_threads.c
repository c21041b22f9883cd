// Runs 500 short threads with small stacks. Each has a thread-specific value whose
// destructor sets it again, so it also runs in the last destructor rounds.
// Right answer: calls made while a thread is being torn down are recorded too.
// calls: job 500
// calls: farewell 2000
#include <pthread.h>

#include "case.h"

static _Atomic int jobs, farewells;
static pthread_key_t key;

TRACED void farewell(void *rounds_left)
{
	pthread_setspecific(key, (void *)((long)rounds_left - 1));
	farewells++;
}

TRACED void *job(void *arg)
{
	pthread_setspecific(key, (void *)4);
	jobs++;
	return arg;
}

int main(void)
{
	int good = !pthread_key_create(&key, farewell);
	pthread_attr_t small;
	pthread_t t[10];

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 32 * 1024);
	for (int round = 0; good && round < 50; round++) {
		for (int i = 0; i < 10; i++)
			good &= !pthread_create(&t[i], &small, job, NULL);
		for (int i = 0; good && i < 10; i++)
			pthread_join(t[i], NULL);
	}
	good &= jobs == 500 && farewells == 2000;
	return verdict(good);
}
