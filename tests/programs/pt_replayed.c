// What the tests of recording Intel PT trace in a simulator. With an argument it only waits for
// the end of its input, so that a process with the same code is there while that trace is replayed.
#include <pthread.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noipa))

static volatile unsigned sink;

static NOINLINE void odd(unsigned n)
{
	sink += n;
}

static NOINLINE void even(unsigned n)
{
	sink ^= n;
}

static NOINLINE void step(unsigned n)
{
	static void (*const volatile kinds[])(unsigned) = { even, odd };

	kinds[n & 1](n);
	sink++;
}

static NOINLINE void *work(void *unused)
{
	for (unsigned i = 0; i < 20000; i++)
		step(i);
	return unused;
}

static NOINLINE void last(void)
{
	sink++;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;

	if (argc > 1)
		return write(1, ".\n", 2) != 2 || read(0, &byte, 1);
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	last();
	return 0;
}
