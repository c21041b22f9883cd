// Each function that `main` calls is a scene, whose calls the tests know by heart.
// With -DLIBRARY=N it is the library that the scene `linkage` uses.
#ifdef LIBRARY
int outside(int (*callback)(void))
{
	return callback() + LIBRARY;
}

int outside_too(int (*callback)(void))
{
	return callback();
}
#else
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#include "../cases/case.h"

// It keeps a call from becoming a jump.
#define THEN_MORE (steps++)

int outside(int (*callback)(void));
int outside_too(int (*callback)(void));

static volatile int steps, yes = 1;

TRACED int leaf(void)
{
	return steps++;
}

static int (*volatile pointer)(void) = leaf;

TRACED int hop(void)
{
	return leaf();
}

TRACED int hop_far(void)
{
	return pointer();
}

TRACED int hop_out(void)
{
	return outside_too(leaf);
}

TRACED void tails(void)
{
	hop();
	hop_far();
	pointer();
	THEN_MORE;
}

TRACED void linkage(void)
{
	outside(leaf);
	outside(leaf);
	hop_out();
	hop_out();
	THEN_MORE;
}

TRACED void computed(void)
{
	static void *const volatile labels[] = { &&first, &&second };

	goto *labels[yes];
first:
	hop();
second:
	leaf();
	THEN_MORE;
}

TRACED __attribute__((cold)) void seldom(void)
{
	THEN_MORE;
}

TRACED void chilly(void)
{
	leaf();
	if (yes) {
		seldom();
		leaf();
	}
	hop();
	THEN_MORE;
}

// Every level calls setjmp at the same place, and the last jumps to level `target`.
TRACED void level(int depth, int target, jmp_buf *chosen)
{
	jmp_buf own;

	if (setjmp(own))
		leaf();
	else if (depth < 3)
		level(depth + 1, target, depth == target ? &own : chosen);
	else if (yes)
		longjmp(*chosen, 1);
	THEN_MORE;
}

TRACED void levels(void)
{
	level(0, 1, NULL);
	THEN_MORE;
}

static sigjmp_buf escape;

TRACED void inner_handler(int number)
{
	leaf();
	if (steps < 0)
		siglongjmp(escape, 1);
}

TRACED void outer_handler(int number)
{
	raise(SIGUSR2);
	leaf();
	THEN_MORE;
}

TRACED void signals(void)
{
	signal(SIGUSR1, outer_handler);
	signal(SIGUSR2, inner_handler);
	raise(SIGUSR1);
	leaf();
	THEN_MORE;
}

TRACED void escapes(void)
{
	steps = -100;
	if (!sigsetjmp(escape, 1))
		raise(SIGUSR1);
	steps = 0;
	leaf();
	THEN_MORE;
}

// The second handler begins before the first has run an instruction.
TRACED void pending(void)
{
	sigset_t both;

	sigemptyset(&both);
	sigaddset(&both, SIGUSR1);
	sigaddset(&both, SIGUSR2);
	sigprocmask(SIG_BLOCK, &both, NULL);
	signal(SIGUSR1, inner_handler);
	raise(SIGUSR1);
	raise(SIGUSR2);
	sigprocmask(SIG_UNBLOCK, &both, NULL);
	leaf();
	THEN_MORE;
}

static ucontext_t home, contexts[2];
static char stacks[2][1 << 16];

static void prepare(int index, void (*body)(void))
{
	getcontext(&contexts[index]);
	contexts[index].uc_stack =
		(stack_t){ .ss_sp = stacks[index], .ss_size = sizeof(stacks[0]) };
	contexts[index].uc_link = &home;
	makecontext(&contexts[index], body, 0);
}

TRACED void pause_first(void)
{
	swapcontext(&contexts[0], &contexts[1]);
	THEN_MORE;
}

TRACED void first_body(void)
{
	pause_first();
	leaf();
	THEN_MORE;
}

TRACED void second_body(void)
{
	swapcontext(&contexts[1], &home);
	hop();
	THEN_MORE;
}

TRACED void wake(int index)
{
	swapcontext(&home, &contexts[index]);
	THEN_MORE;
}

// The first passes on to the second, and each then runs to its end.
TRACED void coroutines(void)
{
	prepare(0, first_body);
	prepare(1, second_body);
	wake(0);
	wake(0);
	wake(1);
	THEN_MORE;
}

TRACED void transfer(ucontext_t *from, ucontext_t *to)
{
	swapcontext(from, to);
	THEN_MORE;
}

TRACED void wrapped_body(void)
{
	for (;;) {
		transfer(&contexts[0], &home);
		leaf();
	}
}

// Both sides switch at the same place.
TRACED void wrapped(void)
{
	prepare(0, wrapped_body);
	transfer(&home, &contexts[0]);
	transfer(&home, &contexts[0]);
	leaf();
	THEN_MORE;
}

int main(void)
{
	tails();
	linkage();
	computed();
	chilly();
	levels();
	signals();
	escapes();
	pending();
	coroutines();
	wrapped();
	return verdict(steps > 0);
}
#endif
