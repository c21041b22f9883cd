// memory_heap gather|false|true|padded: the faults of memory.c, with its objects on the heap.
#include <pthread.h>
#include <string.h>

#include "workload.h"

enum {
	HUGE_BITS = 24,
	SMALL_COUNT = 512,
};

struct counters {
	unsigned long reads, writes;
	_Alignas(128) unsigned long far_away;
};

static inline __attribute__((always_inline)) void *filled(void *block, int value, size_t size)
{
	if (!block)
		abort();
	return memset(block, value, size);
}

TRACED unsigned long *make_huge_table(void)
{
	return filled(malloc(sizeof(long) << HUGE_BITS), 1, sizeof(long) << HUGE_BITS);
}

TRACED unsigned long *make_small_table(void)
{
	return filled(malloc(sizeof(long) * SMALL_COUNT), 2, sizeof(long) * SMALL_COUNT);
}

TRACED struct counters *make_counters(void)
{
	return filled(aligned_alloc(128, sizeof(struct counters)), 0, sizeof(struct counters));
}

TRACED unsigned long gather(const unsigned long *huge, const unsigned long *small, long rounds)
{
	unsigned long state = 1, sum = 0;

	while (rounds--) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		sum += small[state >> 20 & (SMALL_COUNT - 1)];
		state ^= huge[state >> (64 - HUGE_BITS)];
	}
	return sum + state;
}

TRACED void *count_up(void *counter)
{
	for (long i = 0; i < 40000000; i++)
		__atomic_fetch_add((unsigned long *)counter, 1, __ATOMIC_RELAXED);
	return NULL;
}

static unsigned long gather_from_tables(void)
{
	unsigned long *huge = make_huge_table(), *small = make_small_table();
	unsigned long result = gather(huge, small, 3000000);

	free(small);
	free(huge);
	return result & 0xffff;
}

static unsigned long count_in_two_threads(const char *mode)
{
	struct counters *counters = make_counters();
	pthread_t other;

	pthread_create(&other, NULL, count_up,
		       strcmp(mode, "false") == 0  ? &counters->writes
		       : strcmp(mode, "true") == 0 ? &counters->reads
						   : &counters->far_away);
	count_up(&counters->reads);
	pthread_join(other, NULL);
	unsigned long result = counters->reads + counters->writes + counters->far_away;

	free(counters);
	return result;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "gather";
	long start = now_ns();

	return finish(strcmp(mode, "gather") == 0 ? gather_from_tables()
						  : count_in_two_threads(mode),
		      start);
}
