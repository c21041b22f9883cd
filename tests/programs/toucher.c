// toucher spin|wait|SHAPE...: touches memory in known ways, for the tests of sampling it.
//   spin   adds to `counter` until its stdin closes
//   wait   says where `add` and `counter` are, and sleeps until then
// Each shape runs for a tenth of a second of CPU time.
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	LINKS = 1 << 16,
	ROUNDS = 100000,
};

long counter, indexes[LINKS];
void *pointers[LINKS];
char cleared[1 << 20];
__thread long own_counter;

TRACED void add(long *sum)
{
	for (int i = 0; i < ROUNDS; i++)
		__atomic_fetch_add(sum, 1, __ATOMIC_RELAXED);
}

TRACED void nothing(void)
{
	__asm__ volatile("");
}

static void global(void)
{
	add(&counter);
}

static void stack(void)
{
	long sum = 0;

	add(&sum);
}

static void file(void)
{
	static long *mapped;

	if (!mapped)
		mapped = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE,
			      open("mapped", O_RDONLY), 0);
	add(mapped + 513);
}

// Each load overwrites its own index.
TRACED void follow_indexes(void)
{
	for (long i = 0, at = 0; i < ROUNDS; i++)
		__asm__ volatile("mov (%1,%0,8),%0" : "+r"(at) : "r"(indexes));
}

TRACED void follow_pointers(void)
{
	void *at = pointers;

	for (long i = 0; i < ROUNDS; i++)
		__asm__ volatile("mov (%0),%0" : "+r"(at));
}

TRACED void clear(void)
{
	char *at = cleared;
	long count = sizeof(cleared);

	__asm__ volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(0) : "memory");
}

TRACED void add_to_own(void)
{
	for (int i = 0; i < ROUNDS; i++)
		__asm__ volatile("lock incq %%fs:own_counter@tpoff" ::: "memory");
}

TRACED void compute(void)
{
	for (long i = 0, product = 3; i < ROUNDS; i++)
		__asm__ volatile("imul %0,%0" : "+r"(product));
}

static void calls(void)
{
	for (int i = 0; i < ROUNDS; i++)
		nothing();
}

static void run(const char *name)
{
	static const struct {
		const char *name;
		void (*step)(void);
	} shapes[] = {
		{ "global", global },
		{ "stack", stack },
		{ "file", file },
		{ "indexes", follow_indexes },
		{ "pointers", follow_pointers },
		{ "clear", clear },
		{ "own", add_to_own },
		{ "compute", compute },
		{ "calls", calls },
	};
	clock_t end = clock() + CLOCKS_PER_SEC / 10;

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		while (strcmp(name, shapes[i].name) == 0 && clock() < end)
			shapes[i].step();
}

int main(int argc, char **argv)
{
	bool spins = strcmp(argv[1], "spin") == 0;

	if (spins || strcmp(argv[1], "wait") == 0) {
		printf("%p %p\n", (void *)add, (void *)&counter);
		fflush(stdout);
		while (poll(&(struct pollfd){ .events = POLLIN }, 1, spins ? 1 : -1) <= 0)
			add(&counter);
		return 0;
	}
	for (long i = 0; i < LINKS; i++) {
		indexes[i] = (i * 25173 + 13849) % LINKS;
		pointers[i] = &pointers[indexes[i]];
	}
	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], "fork") == 0 && fork())
			return wait(NULL) < 0;
		else
			run(argv[i]);
	return 0;
}
