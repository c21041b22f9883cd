// What every workload shares: a way to keep a function whole, and a stopwatch.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if __has_attribute(noipa)
#define TRACED __attribute__((noipa))
#else
#define TRACED __attribute__((noinline))
#endif

// Stops the compiler from folding a value or turning the call before it into a jump.
#define KEEP(value) __asm__ volatile("" : "+r"(value))

static inline __attribute__((always_inline)) long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline long number_argument(int argc, char **argv, int index, long otherwise)
{
	return index < argc ? strtol(argv[index], NULL, 10) : otherwise;
}

static inline int finish(long result, long start_ns)
{
	printf("result %ld elapsed_ns %ld\n", result, now_ns() - start_ns);
	return 0;
}
