#include "record/signals.h"

#include <signal.h>
#include <stddef.h>

#include "base/memory.h"
#include "process/proc.h"

static uint32_t doorbell;
static bool child_news = true;
static volatile sig_atomic_t wants_suspension;
static int stop_signal;
static volatile sig_atomic_t stop_sender; // 0 for the terminal, or another pid namespace
static volatile sig_atomic_t stop_typed;

static void note_signal(int number, siginfo_t *info, void *context)
{
	if (number == SIGCHLD) {
		__atomic_store_n(&child_news, true, __ATOMIC_SEQ_CST);
	} else if (number == SIGTSTP) {
		wants_suspension = true;
	} else {
		stop_typed = number == SIGINT && info->si_code == SI_KERNEL;
		stop_sender = info->si_code == SI_USER ? info->si_pid : 0;
		__atomic_store_n(&stop_signal, number, __ATOMIC_SEQ_CST);
	}
	__atomic_fetch_add(&doorbell, 1, __ATOMIC_SEQ_CST);
}

// The first two turn a failed write into an error. The rest are meant for the program, with which
// we share a process group.
static void ignore_others(void)
{
	static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGQUIT,   SIGUSR1, SIGUSR2,
				       SIGALRM, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR };

	for (size_t i = 0; i < ARRAY_LENGTH(ignored); i++)
		signal(ignored[i], SIG_IGN);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		signal(number, SIG_IGN);
}

static const struct sigaction action = { .sa_sigaction = note_signal,
					 .sa_flags = SA_RESTART | SA_SIGINFO };

static bool is_ignored(int number)
{
	struct sigaction present;

	return !sigaction(number, NULL, &present) && present.sa_handler == SIG_IGN;
}

void signals_catch(void)
{
	sigset_t none;

	sigaction(SIGCHLD, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	// nohup is obeyed.
	if (!is_ignored(SIGHUP))
		sigaction(SIGHUP, &action, NULL);
	ignore_others();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void signals_defer_suspension(void)
{
	if (!is_ignored(SIGTSTP))
		sigaction(SIGTSTP, &action, NULL);
}

bool signals_want_suspension(void)
{
	return wants_suspension;
}

void signals_suspend(void)
{
	wants_suspension = false;
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &action, NULL);
}

void signals_release(void)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP };

	for (size_t i = 0; i < ARRAY_LENGTH(caught); i++)
		if (!is_ignored(caught[i]))
			signal(caught[i], SIG_DFL);
}

const uint32_t *signals_doorbell(void)
{
	return &doorbell;
}

struct stop_request signals_take_stop_request(void)
{
	int number = __atomic_exchange_n(&stop_signal, 0, __ATOMIC_SEQ_CST);

	if (!number || task_descends_from_us(stop_sender))
		return (struct stop_request){ 0 };
	return (struct stop_request){ number, stop_typed };
}

bool signals_want_stop(void)
{
	return __atomic_load_n(&stop_signal, __ATOMIC_SEQ_CST);
}

bool signals_take_child_news(void)
{
	return __atomic_exchange_n(&child_news, false, __ATOMIC_SEQ_CST);
}
