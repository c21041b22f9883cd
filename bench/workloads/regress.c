// regress COUNT: calls four kinds of work in turn. The one numbered by a second argument, if any,
// does a fifth more.
#include <stdio.h>
#include <stdlib.h>

#define WORK __attribute__((noinline)) static unsigned

enum {
	USUAL_ROUNDS = 10,
	TABLE_SIZE = 1 << 20,
	SORTED = 40,
};

static unsigned table[TABLE_SIZE];

static unsigned next_random(unsigned state)
{
	return state * 1664525 + 1013904223;
}

WORK multiply(unsigned state, int rounds)
{
	for (int i = 0; i < 2000 * rounds; i++)
		state = state * state + 1;
	return state;
}

WORK sort(unsigned state, int rounds)
{
	unsigned values[SORTED];

	for (int round = 0; round < rounds; round++) {
		for (int i = 0; i < SORTED; i++) {
			int place = i;

			state = next_random(state);
			for (; place && values[place - 1] > state; place--)
				values[place] = values[place - 1];
			values[place] = state;
		}
		state += values[SORTED / 2];
	}
	return state;
}

WORK format(unsigned state, int rounds)
{
	char text[32];

	for (int i = 0; i < 10 * rounds; i++)
		state += (unsigned)snprintf(text, sizeof(text), "%u %x", state | 1U << 31, i);
	return state;
}

// It waits for memory.
WORK chase(unsigned state, int rounds)
{
	for (int i = 0; i < 30 * rounds; i++)
		state = table[state % TABLE_SIZE] + (unsigned)i;
	return state;
}

int main(int argc, char **argv)
{
	static unsigned (*const kinds[])(unsigned, int) = { multiply, sort, format, chase };
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
	long planted = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
	unsigned state = 1;

	for (int i = 0; i < TABLE_SIZE; i++)
		table[i] = (state = next_random(state)) >> 8;
	for (long step = 0; step < count; step++)
		for (int kind = 0; kind < 4; kind++)
			state += kinds[kind](next_random(state),
					     kind == planted ? USUAL_ROUNDS * 6 / 5 : USUAL_ROUNDS);
	printf("%u\n", state);
	return 0;
}
