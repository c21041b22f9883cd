// Throws through several frames with destructors, rethrows from a handler, and
// throws out of a local static's initialiser, a hundred times over.
// Right answer: each exception reaches main's handler and each destructor runs.
// calls: descend 400
// calls: rethrower 100
// calls: lazy_static 100
// calls: fail 200
// calls: released 400
// caller: released descend
// caller: rethrower main
// caller: lazy_static main
#include "case.h"

static volatile long calls, releases;

TRACED void released()
{
	releases = releases + 1;
}

struct Guard {
	~Guard()
	{
		released();
	}
};

TRACED int fail(int code)
{
	calls = calls + 1;
	if (code)
		throw code;
	return 0;
}

TRACED void descend(int depth)
{
	Guard guard;

	calls = calls + 1;
	if (depth)
		descend(depth - 1);
	else
		fail(7);
}

TRACED void rethrower()
{
	calls = calls + 1;
	try {
		descend(3);
	} catch (int) {
		throw;
	}
}

TRACED int lazy_static()
{
	calls = calls + 1;
	static int value = fail(11);
	return value;
}

int main()
{
	int caught = 0;

	for (int i = 0; i < 100; i++) {
		try {
			rethrower();
		} catch (int code) {
			caught += code;
		}
		try {
			lazy_static();
		} catch (int code) {
			caught += code;
		}
	}
	return verdict(caught == 1800 && calls == 800 && releases == 400);
}
