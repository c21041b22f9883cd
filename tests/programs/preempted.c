// Coroutines that a timer's signal handler switches between, so that nearly all of them wait in a
// handler on a stack of their own. Each line of input asks whether their sums are still right.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>

enum {
	COROUTINES = 64,
	STACK_SIZE = 32 << 10,
	SLICE_US = 100,
};

static ucontext_t contexts[1 + COROUTINES];
static int running;
static volatile long wrong;

__attribute__((noipa)) unsigned step_add(unsigned a, unsigned b)
{
	return a + b;
}

__attribute__((noipa)) unsigned step_flip(unsigned a)
{
	return ~a;
}

__attribute__((noipa)) unsigned step_both(unsigned a, unsigned b)
{
	return step_flip(step_add(a, b)) + b;
}

// It starts with the signal blocked, since swapcontext would unblock that before it changes stacks.
static void work(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (unsigned i = 0;; i++)
		if (step_both(i, 7 * i) != ~i)
			wrong++;
}

static void preempt(int number)
{
	int from = running;

	running = (running + 1) % (1 + COROUTINES);
	swapcontext(&contexts[from], &contexts[running]);
}

int main(void)
{
	const struct sigaction tick = { .sa_handler = preempt, .sa_flags = SA_RESTART };
	const struct itimerval slice = { { 0, SLICE_US }, { 0, SLICE_US } };

	for (int i = 1; i <= COROUTINES; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack =
			(stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };
		sigaddset(&contexts[i].uc_sigmask, SIGALRM);
		makecontext(&contexts[i], work, 0);
	}
	sigaction(SIGALRM, &tick, NULL);
	setitimer(ITIMER_REAL, &slice, NULL);
	do {
		puts(wrong ? "wrong" : "right");
		fflush(stdout);
	} while (getchar() != EOF);
	return 0;
}
