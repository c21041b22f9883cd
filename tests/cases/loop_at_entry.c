// Calls a function that is nothing but a loop, so that in a plain build the loop
// jumps back to the function's first bytes.
// Right answer: one entry is recorded per call, not one per turn of the loop.
// flags: -Os
// except: xray (clang 14 puts the entry sled inside the loop)
// calls: drain 50
#include "case.h"

TRACED void drain(volatile long *left, volatile long *turns)
{
	do
		++*turns;
	while (--*left);
}

int main(void)
{
	volatile long left, turns = 0, calls = 0;

	for (int i = 0; i < 50; i++, calls++) {
		left = 20;
		drain(&left, &turns);
	}
	return verdict(calls == 50 && turns == 1000);
}
