// Each function that `main` calls is a scene, whose calls the tests know by heart.
#include "../cases/case.h"

static volatile int steps, yes = 1;

TRACED void leaf()
{
	steps = steps + 1;
}

struct Guard {
	~Guard()
	{
		leaf();
	}
};

// Only level 1 makes its call inside a try block.
TRACED void level(int depth)
{
	if (depth == 3 && yes)
		throw depth;
	if (depth == 1) {
		try {
			level(depth + 1);
		} catch (int) {
			leaf();
		}
	} else if (depth < 3) {
		level(depth + 1);
	}
	steps = steps + 1;
}

TRACED void levels()
{
	level(0);
	steps = steps + 1;
}

// gcc puts the throw, and its landing pad, in a .cold part.
TRACED void guarded(int depth)
{
	Guard guard;

	leaf();
	if (depth)
		guarded(depth - 1);
	else if (yes)
		throw depth;
}

TRACED void guards()
{
	try {
		guarded(1);
	} catch (int) {
		leaf();
	}
	steps = steps + 1;
}

int main()
try {
	levels();
	guards();
	return verdict(steps > 0);
} catch (...) {
	return 1;
}
