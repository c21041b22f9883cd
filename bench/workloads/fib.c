// fib N THREADS: nothing but calls. Each thread enters fib 2*F(N+1)-1 times:
// 2,692,537 for N=30, 29,860,703 for N=35, 331,160,281 for N=40.
#include <pthread.h>

#include "workload.h"

TRACED long fib(long n)
{
	if (n < 2)
		return n;
	long first = fib(n - 1);
	KEEP(first);
	long second = fib(n - 2);
	KEEP(second);
	return first + second;
}

static void *work(void *n)
{
	return (void *)fib((long)n);
}

int main(int argc, char **argv)
{
	long n = number_argument(argc, argv, 1, 30), start = now_ns();
	int threads = number_argument(argc, argv, 2, 1);
	pthread_t others[threads];

	for (int i = 1; i < threads; i++)
		pthread_create(&others[i], NULL, work, (void *)n);
	long result = fib(n);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	return finish(result, start);
}
