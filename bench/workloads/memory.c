// memory gather|false|true|padded: memory faults with known answers.
//   gather  nearly all time goes to loads from huge_table, almost none to small_table
//   false   two threads write counters.reads and counters.writes, on one cache line
//   true    two threads write counters.reads
//   padded  two threads write counters on different lines: nothing is shared
#include <pthread.h>
#include <string.h>

#include "workload.h"

unsigned long huge_table[1 << 25], small_table[512];

struct counters {
	unsigned long reads, writes;
	_Alignas(128) unsigned long far_away;
} counters;

TRACED unsigned long gather(long rounds)
{
	unsigned long state = 1, sum = 0;

	while (rounds--) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		sum += small_table[state >> 20 & 511];
		state ^= huge_table[state >> 39];
	}
	return sum + state;
}

TRACED void *count_up(void *counter)
{
	for (long i = 0; i < 40000000; i++)
		__atomic_fetch_add((unsigned long *)counter, 1, __ATOMIC_RELAXED);
	return NULL;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "gather";
	long start = now_ns();
	pthread_t other;

	if (strcmp(mode, "gather") == 0) {
		memset(huge_table, 1, sizeof(huge_table));
		return finish(gather(10000000) & 0xffff, start);
	}
	pthread_create(&other, NULL, count_up,
		       strcmp(mode, "false") == 0  ? &counters.writes
		       : strcmp(mode, "true") == 0 ? &counters.reads
						   : &counters.far_away);
	count_up(&counters.reads);
	pthread_join(other, NULL);
	return finish(counters.reads + counters.writes + counters.far_away, start);
}
