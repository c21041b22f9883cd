// Linked into a workload, it adds a thread that looks at the clock every 0.1 ms. It answers each
// line of input with the longest time between two looks since the last, and exits with the input.
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "workload.h"

static void *watch(void *unused)
{
	const struct timespec interval = { .tv_nsec = 100000 };
	struct pollfd input = { STDIN_FILENO, POLLIN };
	char byte;

	for (long longest = 0, last = now_ns();;) {
		int is_asked = ppoll(&input, 1, &interval, NULL) > 0;
		long now = now_ns();

		if (now - last > longest)
			longest = now - last;
		last = now;
		if (!is_asked)
			continue;
		if (read(STDIN_FILENO, &byte, 1) != 1)
			_exit(0);
		dprintf(STDOUT_FILENO, "longest_ns %ld\n", longest);
		longest = 0;
	}
	return unused;
}

__attribute__((constructor)) static void start_watching(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, watch, NULL))
		abort();
}
