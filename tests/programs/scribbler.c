// scribbler SEED: between calls, writes nonsense over the memory that it shares with the recorder.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../cases/case.h"

enum {
	ROUNDS = 12,
	CALLS = 20000,
	BOOKKEEPING_WORDS = 40000
};

static _Atomic long calls;
static uint64_t state;

TRACED void work(void)
{
	calls++;
}

static void *work_on(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		work();
	return unused;
}

static uint64_t next_random(void)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 29;
}

static uint64_t *find_shared(size_t *words)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uintptr_t start = 0;
	char line[512], *rest;

	while (!start && fgets(line, sizeof(line), maps)) {
		if (strstr(line, " rw-s ")) {
			start = strtoul(line, &rest, 16);
			*words = (strtoul(rest + 1, NULL, 16) - start) / sizeof(uint64_t);
		}
	}
	fclose(maps);
	return (uint64_t *)start;
}

static void scribble(volatile uint64_t *shared, size_t words)
{
	uint64_t style = next_random() % 6;

	if (next_random() % 4)
		words = BOOKKEEPING_WORDS;
	for (size_t i = 0; i < words; i++) {
		uint64_t noise = next_random();
		const uint64_t choices[] = {
			noise,
			0,
			UINT64_MAX,
			noise % 4096 * 16,
			shared[i] + (noise % 64 ? 0 : 16),
			noise % 64 ? shared[i] : shared[i] ^ UINT64_C(1) << (noise >> 58),
		};

		shared[i] = choices[style];
	}
}

int main(int argc, char **argv)
{
	size_t words = 0;
	uint64_t *shared = find_shared(&words);

	if (argc != 2 || !shared)
		return 2;
	state = strtoul(argv[1], NULL, 10);
	for (int round = 0; round < ROUNDS; round++) {
		pthread_t thread;

		work_on(NULL);
		scribble(shared, words);
		pthread_create(&thread, NULL, work_on, NULL);
		work_on(NULL);
		pthread_join(thread, NULL);
	}
	return calls != 3L * ROUNDS * CALLS;
}
