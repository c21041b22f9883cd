// Sets errno just before a call and just before a return, in the main thread,
// a new thread and a forked child, often enough to fill a trace buffer.
// Right answer: the other side always reads the value that was set.
// calls: exchange 60000
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static __thread volatile long calls;

TRACED int exchange(int value)
{
	int seen = errno;

	calls++;
	errno = value;
	return seen;
}

static void *run(void *arg)
{
	int good = 1;

	calls = 0;
	for (int i = 0; i < 20000; i++) {
		errno = 1000 + i;
		good &= exchange(50000 + i) == 1000 + i && errno == 50000 + i;
	}
	return good && calls == 20000 ? arg : NULL;
}

int main(void)
{
	int status = -1;
	void *result;
	pthread_t t;

	if (fork() == 0)
		exit(!run(&status));
	wait(&status);
	pthread_create(&t, NULL, run, &status);
	pthread_join(t, &result);
	return verdict(status == 0 && result && run(&status));
}
