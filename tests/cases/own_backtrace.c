// Looks at its own call stack, with backtrace() and with the unwinder directly,
// as crash reporters, loggers and heap profilers do.
// Right answer: both see inner, middle, outer and main as consecutive frames.
// calls: outer 2
// calls: middle 2
// calls: inner 2
// caller: inner middle
// caller: middle outer
#include <execinfo.h>
#include <unwind.h>

#include "case.h"

static void *frames[32];
static volatile int calls, depth;

static _Unwind_Reason_Code collect(struct _Unwind_Context *context, void *arg)
{
	(void)arg;
	frames[depth++] = (void *)_Unwind_GetIP(context);
	return depth < 32 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

TRACED void inner(int direct)
{
	depth = 0;
	if (direct)
		_Unwind_Backtrace(collect, NULL);
	else
		depth = backtrace(frames, 32);
	calls++;
}

TRACED void middle(int direct)
{
	inner(direct);
	calls++;
}

TRACED void outer(int direct)
{
	middle(direct);
	calls++;
}

int main(void)
{
	void *expected[] = { inner, middle, outer, main };
	int good = 1;

	for (int direct = 0; direct < 2; direct++) {
		outer(direct);
		good &= depth >= 4;
		for (int i = 0; good && i < 4; i++)
			good &= _Unwind_FindEnclosingFunction(frames[i]) == expected[i];
	}
	good &= calls == 6;
	return verdict(good);
}
