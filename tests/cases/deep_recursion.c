// Recurses 30000 frames deep, which fits easily in the default stack, comes
// back, and then makes one shallow call.
// Right answer: the sum is right and every level is recorded.
// calls: descend 30000
// calls: afterwards 1
// caller: afterwards main
#include "case.h"

static volatile long calls;

TRACED long descend(long n)
{
	long below = n > 1 ? descend(n - 1) : 0;

	calls++; // after the call, so that it cannot become a loop
	return below + n;
}

TRACED void afterwards(void)
{
	calls++;
}

int main(void)
{
	int good = descend(30000) == 30000L * 30001 / 2;

	afterwards();
	good &= calls == 30001;
	return verdict(good);
}
