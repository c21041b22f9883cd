#include "record/signals.h"

#include <signal.h>
#include <stddef.h>

#include "base/memory.h"

static uint32_t doorbell;
static volatile sig_atomic_t stop_request;
static bool child_news = true;

static void note_signal(int number)
{
	if (number == SIGCHLD)
		__atomic_store_n(&child_news, true, __ATOMIC_SEQ_CST);
	else
		stop_request = number;
	__atomic_fetch_add(&doorbell, 1, __ATOMIC_SEQ_CST);
}

void signals_catch(void)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP };
	// The first two turn a failed write into an error. The last is for the program:
	// Ctrl-\ dumps its core, and the trace should show how it got there.
	static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGQUIT };
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	sigset_t none;

	sigaction(SIGCHLD, &action, NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(stops); i++) {
		struct sigaction old;

		// nohup is obeyed.
		if (stops[i] != SIGHUP || sigaction(SIGHUP, NULL, &old) ||
		    old.sa_handler != SIG_IGN)
			sigaction(stops[i], &action, NULL);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(ignored); i++)
		signal(ignored[i], SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

const uint32_t *signals_doorbell(void)
{
	return &doorbell;
}

int signals_stop_request(void)
{
	return stop_request;
}

bool signals_take_child_news(void)
{
	return __atomic_exchange_n(&child_news, false, __ATOMIC_SEQ_CST);
}
