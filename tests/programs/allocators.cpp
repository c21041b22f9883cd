// Calls each allocator, and prints what the listener must hear of it: "made ADDRESS SIZE LINE" or
// "freed ADDRESS". Two blocks of MARK bytes bound that part of the run.
#include <malloc.h>
#include <new>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARK 54321

static char text[1 << 16];
static int used;
static void *volatile block;
static volatile size_t too_much = SIZE_MAX / 2, nothing;
static void *volatile null;

static void note_made(size_t size, int line)
{
	used += sprintf(text + used, "made %lu %zu %d\n", (unsigned long)block, size, line);
}

static void note_freed(void)
{
	used += sprintf(text + used, "freed %lu\n", (unsigned long)block);
}

#define MADE(size, call) (block = (call), note_made(size, __LINE__))
#define FREED(call) (note_freed(), call)

__attribute__((noinline)) static void use_c(void)
{
	MADE(10, malloc(10));
	FREED(free(block));
	// These sizes take calloc's ways with and without memset, and with fresh pages.
	for (size_t count = 1; count < 1000000; count *= 30) {
		MADE(8 * count, calloc(count, 8));
		FREED(free(block));
	}
	MADE(20, realloc(null, 20));
	FREED(MADE(30, realloc(block, 30)));
	FREED(MADE(300000, realloc(block, 300000)));
	FREED(MADE(77, reallocarray(block, 7, 11)));
	null = realloc(block, too_much);
	null = reallocarray(block, too_much, too_much);
	null = malloc(too_much);
	null = calloc(too_much, too_much);
	FREED(free(block));
	free(null);
	MADE(256, aligned_alloc(128, 256));
	FREED(free(block));
	MADE(40, memalign(8, 40));
	FREED(free(block));
	MADE(50, valloc(50));
	FREED(free(block));
	MADE(60, malloc(60));
	FREED(null = realloc(block, nothing));
#ifndef JEMALLOC
	void *given;

	MADE(70, posix_memalign(&given, 256, 70) ? NULL : given);
	FREED(free(block));
	if (!posix_memalign(&given, 3, 70))
		abort();
#endif
}

__attribute__((noinline)) static void allocate_deeper(void)
{
	volatile char room[4096];

	room[0] = 0;
	MADE(17, operator new(17));
	room[0]++;
}

__attribute__((noinline)) static void use_cxx(void)
{
	MADE(11, operator new(11));
	FREED(operator delete(block));
	MADE(12, operator new[](12));
	FREED(operator delete[](block));
#ifdef __cpp_aligned_new
	const std::align_val_t wide{ 128 };

	MADE(13, operator new(13, std::nothrow));
	FREED(operator delete(block, 13));
	MADE(14, operator new[](14, std::nothrow));
	FREED(operator delete[](block, 14));
	MADE(15, operator new(15, wide));
	FREED(operator delete(block, wide));
	MADE(16, operator new[](16, wide, std::nothrow));
	FREED(operator delete[](block, 16, wide));
#endif
	try {
		null = operator new(too_much);
	} catch (const std::bad_alloc &) {
		allocate_deeper();
		FREED(operator delete(block, std::nothrow));
	}
}

int main(void)
{
	// The first exception of a static program allocates tables.
	try {
		throw 0;
	} catch (int) {
	}
	block = malloc(MARK);
	use_c();
	use_cxx();
	block = malloc(MARK);
	fputs(text, stdout);
}
