// Becomes a daemon, closes every inherited descriptor above 2, reuses the low
// numbers for a file of its own, then works on, also in a new thread.
// Right answer: nothing else writes to that file, and the work is still traced.
// calls: serve 40000
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static volatile long calls;

TRACED void serve(void)
{
	calls++;
}

static void *work(void *arg)
{
	for (int i = 0; i < 20000; i++)
		serve();
	return arg;
}

static int run_daemon(void)
{
	struct stat st;
	pthread_t t;

	if (daemon(0, 0) || close_range(3, ~0U, 0) || memfd_create("own", 0) != 3)
		return 1;
	alarm(20);
	for (int fd = 4; fd < 64; fd++)
		dup2(3, fd);
	work(NULL);
	pthread_create(&t, NULL, work, NULL);
	pthread_join(t, NULL);
	return fstat(3, &st) || st.st_size != 0 || calls != 40000;
}

int main(void)
{
	int status, clean_exits = 0;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (fork() == 0)
		exit(run_daemon());
	while (wait(&status) > 0)
		clean_exits += status == 0;
	return verdict(clean_exits == 2);
}
