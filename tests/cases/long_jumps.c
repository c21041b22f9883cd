// Leaves five frames at once with longjmp, and again with __builtin_longjmp,
// which calls no library function. Normal calls and returns follow each jump.
// Right answer: control resumes at the saved point and returns to main.
// calls: attempt 2000
// calls: dive 10000
// calls: landed 2000
// caller: landed attempt
// caller: attempt main
#include <setjmp.h>

#include "case.h"

static volatile long calls, strays;
static jmp_buf library_buf;
static void *builtin_buf[5];

TRACED void dive(int depth, int builtin)
{
	calls++;
	if (depth > 0)
		dive(depth - 1, builtin);
	else if (builtin == 1)
		__builtin_longjmp(builtin_buf, 1);
	else if (builtin == 0)
		longjmp(library_buf, 1);
	strays++;
}

TRACED int landed(void)
{
	calls++;
	return 5;
}

TRACED int attempt(volatile int builtin)
{
	calls++;
	if (builtin) {
		if (!__builtin_setjmp(builtin_buf))
			dive(4, 1);
	} else if (!setjmp(library_buf)) {
		dive(4, 0);
	}
	return landed() + 1;
}

int main(void)
{
	int good = 1;

	for (int i = 0; i < 2000; i++)
		good &= attempt(i >= 1000) == 6;
	good &= calls == 14000 && !strays;
	return verdict(good);
}
