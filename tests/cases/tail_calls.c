// Functions that end by jumping to another: a conditional jump (clang at -Os),
// and a chain of 5000 jumps between two functions that uses no stack.
// Right answer: the same branch is taken, and every jump counts as an entry.
// flags: -Os
// calls: choose 1000
// calls: when_equal 500
// calls: when_different 500
// calls: ping 2500
// calls: pong 2500
#include "case.h"

static volatile int equal, different, bounces;

TRACED int when_equal(void)
{
	return ++equal;
}
TRACED int when_different(void)
{
	return --different;
}

TRACED int choose(int a, int b)
{
	return a == b ? when_equal() : when_different();
}

TRACED int pong(int left);

TRACED int ping(int left)
{
	bounces++;
	return pong(left - 1);
}

TRACED int pong(int left)
{
	bounces++;
	return left > 1 ? ping(left - 1) : bounces;
}

int main(void)
{
	int good = ping(5000) == 5000;

	for (int i = 0; i < 1000; i++)
		good &= choose(i & 1, 1) == (i & 1 ? i / 2 + 1 : -i / 2 - 1);
	good &= equal == 500 && different == -500 && bounces == 5000;
	return verdict(good);
}
