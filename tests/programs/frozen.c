// Leaves a signal handler waiting at every instruction that the made-up functions reach, all nested
// on one stack. At each line of input they return, and every interrupted call must still give the
// right result.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	TRAP_FLAG = 0x100,
	OPCODE_CALL = 0xe8,
	STUB_FRAME = 8 + 136, // what the probe's return takes off the stack
	VALUES = 2,
	CODE_SIZE_MAX = 1 << 20,
};

extern const unsigned char __executable_start[], __etext[];
unsigned run(long number, unsigned value);

static const unsigned values[VALUES] = { 0x9abcdef7, 0xdeadbeef };
static unsigned *expected;
static long runs, next_run, frozen, wrong;
static bool seen[CODE_SIZE_MAX];
static const unsigned char *last_pc;

static bool is_own(const unsigned char *pc)
{
	return pc >= __executable_start && pc < __etext;
}

static unsigned plain_run(long index)
{
	return run(index / VALUES, values[index % VALUES]);
}

static __attribute__((noinline)) void stepped_run(long index)
{
	__asm__ volatile("pushf; orl %0, (%%rsp); popf" : : "i"(TRAP_FLAG) : "memory");
	unsigned result = plain_run(index);

	__asm__ volatile("pushf; andl %0, (%%rsp); popf" : : "i"(~TRAP_FLAG) : "memory");
	wrong += result != expected[index];
}

static void freeze_the_rest(void)
{
	while (next_run < runs) {
		long index = next_run;

		last_pc = __executable_start;
		stepped_run(index);
		if (next_run != index)
			return;
		next_run++;
	}
	printf("%ld\n", frozen);
	fflush(stdout);
	if (getchar() == EOF)
		exit(0);
}

static void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const unsigned char *pc = (const unsigned char *)registers[REG_RIP];

	// Stepping through the probe would take too long.
	if (!is_own(last_pc) && *last_pc == OPCODE_CALL) {
		pc = *(const unsigned char **)registers[REG_RSP];
		registers[REG_RIP] = (greg_t)pc;
		registers[REG_RSP] += STUB_FRAME;
	}
	last_pc = pc;
	if (!is_own(pc) || seen[pc - __executable_start])
		return;
	seen[pc - __executable_start] = true;
	frozen++;
	freeze_the_rest();
	registers[REG_EFL] &= ~TRAP_FLAG;
}

static void *take_turns(void *unused)
{
	for (;;) {
		memset(seen, 0, sizeof(seen));
		next_run = frozen = 0;
		freeze_the_rest();
		printf("%ld wrong\n", wrong);
		fflush(stdout);
		if (getchar() == EOF)
			exit(0);
	}
	return unused;
}

int main(int argc, char **argv)
{
	const struct sigaction step = { .sa_sigaction = on_step,
					.sa_flags = SA_SIGINFO | SA_NODEFER };
	pthread_attr_t roomy;
	pthread_t thread;

	runs = VALUES * (argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	expected = calloc((size_t)runs, sizeof(*expected));
	for (long index = 0; index < runs; index++)
		expected[index] = plain_run(index);
	sigaction(SIGTRAP, &step, NULL);
	pthread_attr_init(&roomy);
	pthread_attr_setstacksize(&roomy, 256 << 20);
	pthread_create(&thread, &roomy, take_turns, NULL);
	return pthread_join(thread, NULL);
}
