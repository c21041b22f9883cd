// Prints the least that timing one call exactly can cost on this machine: two clock
// reads and two stores, in nanoseconds. Speed targets are multiples of it.
#include <x86intrin.h>

#include "workload.h"

enum {
	CALLS = 200000,
	ROUNDS = 100,
	SLOTS = 4096
};

int main(void)
{
	static volatile unsigned long ring[SLOTS];
	long best = -1UL >> 1;

	for (int round = 0; round < ROUNDS; round++) {
		long start = now_ns();

		for (int i = 0; i < 2 * CALLS; i++)
			ring[i % SLOTS] = __rdtsc();
		long spent = now_ns() - start;
		best = spent < best ? spent : best;
	}
	printf("%.2f\n", (double)best / CALLS);
	return !ring[0];
}
