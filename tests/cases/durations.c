// Sleeps for 200 ms, spins for 30 ms, and leaves one function by each of its three
// exits, the last a tail call. Whatever follows must not be charged to it.
// Right answer: every call ends where it ended, and lasts as long as it lasted.
// calls: three_exits 3
// caller: nap main
// caller: spin main
// lasts: nap 200 400
// lasts: spin 30 150
// lasts: three_exits 0 25
#include <time.h>
#include <unistd.h>

#include "case.h"

static volatile int calls;

// Inlined, as a storm of calls could make the program wait for weft, which is not charged to it.
static inline __attribute__((always_inline)) long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

TRACED void nap(void)
{
	usleep(201000);
	calls++;
}

TRACED void spin(void)
{
	for (long end = now_us() + 31000; now_us() < end;)
		continue;
	calls++;
}

TRACED int three_exits(int which)
{
	if (which == 0)
		return 7;
	if (which == 1)
		return 7 + (now_us() < 0);
	return getppid();
}

int main(void)
{
	int good = three_exits(calls) == 7;

	nap();
	good &= three_exits(calls) == 7;
	spin();
	good &= three_exits(calls) == getppid();
	usleep(50000);
	return verdict(good);
}
