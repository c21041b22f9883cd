// A timer interrupts a loop of tiny calls 500 times, so signals land inside any
// tracing code too. The handler runs on a separate stack that lies above the
// interrupted frames, and makes a call of its own.
// Right answer: no crash, and every handler run is recorded.
// calls: on_timer 500
// calls: in_handler 500
// caller: in_handler on_timer
#include <signal.h>
#include <sys/time.h>

#include "case.h"

static const struct itimerval soon = { .it_value.tv_usec = 30 };
static volatile long fired, nested, spins;

TRACED void in_handler(void)
{
	nested++;
}
TRACED void spin(void)
{
	spins++;
}

TRACED void on_timer(int sig)
{
	(void)sig;
	in_handler();
	if (++fired < 500)
		setitimer(ITIMER_REAL, &soon, NULL);
}

int main(void)
{
	char area[64 * 1024];
	stack_t stack = { .ss_sp = area, .ss_size = sizeof area };
	struct sigaction action = { .sa_handler = on_timer, .sa_flags = SA_ONSTACK };
	long mine = 0;

	sigaltstack(&stack, NULL);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &soon, NULL);
	for (; fired < 500; mine++)
		spin();
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	return verdict(nested == 500 && spins == mine);
}
