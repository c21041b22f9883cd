// Runs two coroutines on their own stacks. Each suspends inside a call, so calls
// return out of order, and half way through they move to another thread.
// Right answer: each call returns to its own coroutine with its own value.
// calls: step 200
// calls: resume 202
#include <pthread.h>
#include <ucontext.h>

#include "case.h"

static ucontext_t scheduler, task[2];
static char stacks[2][256 * 1024];
static volatile long calls, total[2];

TRACED long step(int id, long value)
{
	calls++;
	swapcontext(&task[id], &scheduler);
	return value;
}

TRACED void resume(int id)
{
	calls++;
	swapcontext(&scheduler, &task[id]);
}

static void body(int id)
{
	for (int i = 1; i <= 100; i++)
		total[id] += step(id, i * (id + 1));
}

static void *drive(void *arg)
{
	for (int i = 0; i < 101; i++)
		resume((i + (arg != NULL)) % 2);
	return NULL;
}

int main(void)
{
	pthread_t t;

	for (volatile int id = 0; id < 2; id++) {
		getcontext(&task[id]);
		task[id].uc_stack = (stack_t){ .ss_sp = stacks[id], .ss_size = sizeof stacks[id] };
		task[id].uc_link = &scheduler;
		makecontext(&task[id], (void (*)(void))body, 1, id);
	}
	drive(NULL);
	pthread_create(&t, NULL, drive, task);
	pthread_join(t, NULL);
	return verdict(calls == 402 && total[0] == 5050 && total[1] == 10100);
}
