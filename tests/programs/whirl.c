// Threads spin in tiny functions of many shapes, under a storm of signals whose handlers nest,
// change stacks, run the same functions and sometimes sleep. Each line of input is answered once
// more calls have been made. At its end, it says whether any result was wrong or signal lost.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	THREADS = 4,
	SEEDS = 64,
	STACK_SIZE = 1 << 18,
	OUTER = SIGUSR1,
	INNER = SIGUSR2,
	PATIENCE_MS = 30000,
};

uint64_t one_byte_steps(uint64_t), short_exits(uint64_t), loop_at_entry(uint64_t),
	call_at_entry(uint64_t), conditional_tail(uint64_t), in_red_zone(uint64_t);

// With no padding between them, their jumps need islands.
#define FUNCTION(name, body)                                                                       \
	".globl " #name "; .type " #name ", @function; " #name ": .cfi_startproc\n" body           \
	"\n.cfi_endproc; .size " #name ", . - " #name "\n"
#define PUSH(name) "push " name "; .cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop " name "; .cfi_adjust_cfa_offset -8\n"

// clang-format off
__asm__(".pushsection .text\n"
	FUNCTION(one_byte_steps, PUSH("%rdi") POP("%rax") PUSH("%rax") POP("%rcx") PUSH("%rcx")
		 "add %rcx, %rax; rol $7, %rax; xor %rcx, %rax\n" POP("%rdx") "add %rdx, %rax; ret")
	FUNCTION(short_exits, "mov %rdi, %rax; test $1, %al; jz 1f; test $2, %al; jz 2f\n"
		 "imul $77, %rax, %rax; 1: ret; 2: not %eax; ret")
	FUNCTION(loop_at_entry, "1: add $0x1234567, %rdi; test $3, %dil; jnz 1b\n"
		 "lea 1(%rdi), %rax; ret")
	FUNCTION(call_at_entry, PUSH("%rdi") "call short_exits\n" POP("%rcx") "add %rcx, %rax; ret")
	FUNCTION(conditional_tail, "cmp $0x80, %dil; jb loop_at_entry; adc $3, %rdi\n"
		 "jmp one_byte_steps")
	FUNCTION(in_red_zone, "mov %rdi, -128(%rsp); stc; mov $5, %eax; adc -128(%rsp), %rax; ret")
	".popsection");
// clang-format on

TRACED uint64_t tiny(uint64_t x)
{
	return x + 1;
}

TRACED uint64_t tail_call(uint64_t x)
{
	return tiny(x * 3);
}

TRACED uint64_t indirect_tail_call(uint64_t x)
{
	static uint64_t (*volatile const targets[])(uint64_t) = { tiny, tail_call };

	return targets[x & 1](x ^ x >> 9);
}

TRACED uint64_t by_table(uint64_t x)
{
	switch (x % 6) {
	case 0:
		return x * 5;
	case 1:
		return tiny(x);
	case 2:
		return x ^ x << 13;
	case 3:
		return ~x;
	case 4:
		return tail_call(x) + 2;
	default:
		return x >> 1;
	}
}

TRACED uint64_t recurse(uint64_t x, unsigned depth)
{
	return depth ? recurse(x * 9, depth - 1) ^ recurse(x + 4, depth / 2) : x;
}

TRACED double halve(double x)
{
	return x / 2;
}

TRACED uint64_t round_of_calls(uint64_t x)
{
	for (int i = 0; i < 4; i++) {
		x += one_byte_steps(x) + short_exits(x) + loop_at_entry(x) + call_at_entry(x);
		x += conditional_tail(x) + in_red_zone(x) + indirect_tail_call(x) + by_table(x);
		x += recurse(x, 2) + (uint64_t)halve((double)(uint32_t)x);
	}
	return x;
}

struct storm {
	timer_t timer;
	volatile sig_atomic_t is_due;
};

static struct worker {
	pthread_t thread;
	struct storm outer, inner;
	_Atomic unsigned long rounds, signals;
	char stack[STACK_SIZE], signal_stack[STACK_SIZE];
} workers[THREADS];

static __thread struct worker *self;
static uint64_t expected[SEEDS];
static _Atomic int stopping;

static void require(int good, const char *fault)
{
	if (!good) {
		printf("FAIL: %s\n", fault);
		_exit(1);
	}
}

static void check_round(unsigned long number)
{
	require(round_of_calls(number % SEEDS) == expected[number % SEEDS], "a result is wrong");
}

static void sleep_us(long us)
{
	nanosleep(&(struct timespec){ .tv_nsec = us * 1000 }, NULL);
}

// One signal at a time, so that the thread gets on however slow the handler is.
static void arm(struct storm *storm)
{
	struct itimerspec soon = { .it_value.tv_nsec = 5000 + self->rounds * 7919 % 40000 };

	storm->is_due = 1;
	timer_settime(storm->timer, 0, &soon, NULL);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	struct storm *storm = number == OUTER ? &self->outer : &self->inner;
	unsigned long count = ++self->signals;

	require(info->si_code == SI_TIMER && info->si_value.sival_ptr == storm && storm->is_due,
		"a signal was changed or repeated");
	check_round(count);
	if (number == OUTER && count % 3 == 0 && !self->inner.is_due)
		for (arm(&self->inner); self->inner.is_due && !stopping;)
			check_round(count++);
	// Long enough to lie across an attach or a detach, or both.
	if (self != workers && self->signals % 61 == 0)
		sleep_us(self->signals % 16 ? 2000 : 60000);
	storm->is_due = 0;
}

static void create_timer(struct storm *storm, int number)
{
	struct sigevent event = { .sigev_value.sival_ptr = storm,
				  .sigev_signo = number,
				  .sigev_notify = SIGEV_THREAD_ID };

	event._sigev_un._tid = gettid();
	require(!timer_create(CLOCK_MONOTONIC, &event, &storm->timer), "no timer");
}

static void *spin(void *worker)
{
	sigset_t blocked;

	self = worker;
	sigaltstack(&(stack_t){ self->signal_stack, 0, STACK_SIZE }, NULL);
	create_timer(&self->outer, OUTER);
	create_timer(&self->inner, INNER);
	while (!stopping) {
		if (!self->outer.is_due)
			arm(&self->outer);
		check_round(self->rounds++);
	}
	for (int ms = 0; self->outer.is_due || self->inner.is_due; ms++) {
		require(ms < PATIENCE_MS, "a signal was lost");
		sleep_us(1000);
	}
	sigemptyset(&blocked);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	require(sigisemptyset(&blocked), "signals were left blocked");
	return NULL;
}

// Touches all the stack that it will ever need, so that its memory does not grow by itself.
static void start_workers(void)
{
	volatile char own_stack[STACK_SIZE];
	pthread_attr_t attributes;

	for (size_t i = 0; i < sizeof(own_stack); i++)
		own_stack[i] = 0;
	memset(workers, 0, sizeof(workers));
	pthread_attr_init(&attributes);
	for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
		pthread_attr_setstack(&attributes, worker->stack, STACK_SIZE);
		pthread_create(&worker->thread, &attributes, spin, worker);
		while (worker->signals < 100)
			sleep_us(100);
	}
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };

	setvbuf(stdout, NULL, _IONBF, 0);
	for (int seed = 0; seed < SEEDS; seed++)
		expected[seed] = round_of_calls(seed);
	sigaction(OUTER, &action, NULL);
	action.sa_flags |= SA_ONSTACK;
	sigaction(INNER, &action, NULL);
	start_workers();
	puts("ready");
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1; puts("running"))
		for (unsigned long before = workers[0].rounds; workers[0].rounds < before + 20;)
			sleep_us(100);
	stopping = 1;
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	return verdict(1);
}
