// Makes ten calls.
#include "../cases/case.h"

static volatile int calls;

TRACED void small_work(void)
{
	calls++;
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		small_work();
	return calls != 10;
}
