// Calls a tiny function under a storm of signals, whose handler makes calls too and sometimes never
// returns. Prints how often the loop's calls began and ended, and how many the handler made.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "../cases/case.h"

enum {
	SIGNALS = 4000,
	CALLS_PER_SIGNAL = 5
};

static const struct itimerval soon = { .it_value.tv_usec = 20 };
static sigjmp_buf restart;
static volatile long begun, ended, handled, fired;

TRACED void in_loop(void)
{
	ended++;
}

TRACED void in_handler(void)
{
	handled++;
}

static void on_timer(int number)
{
	for (int i = 0; i < CALLS_PER_SIGNAL; i++)
		in_handler();
	if (++fired < SIGNALS)
		setitimer(ITIMER_REAL, &soon, NULL);
	if (fired % 100 == 0)
		siglongjmp(restart, number);
}

int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_timer }, NULL);
	if (!sigsetjmp(restart, 1))
		setitimer(ITIMER_REAL, &soon, NULL);
	while (fired < SIGNALS) {
		begun++;
		in_loop();
	}
	printf("%ld %ld %ld\n", begun, ended, handled);
	return 0;
}
