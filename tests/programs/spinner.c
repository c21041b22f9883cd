// Makes calls until its stdin closes, says how many, and exits with 7.
#include <poll.h>
#include <stdio.h>

#include "../cases/case.h"

static volatile long calls;

TRACED void tick(void)
{
	calls++;
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	do {
		for (int i = 0; i < 100000; i++)
			tick();
	} while (poll(&(struct pollfd){ .events = POLLIN }, 1, 1) == 0);
	printf("%ld\n", calls);
	return 7;
}
