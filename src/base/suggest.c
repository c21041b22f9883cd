#include "base/suggest.h"

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define NAME_LENGTH_MAX 63
#define DISTANCE_MAX 2

// Counts the insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[NAME_LENGTH_MAX + 1][NAME_LENGTH_MAX + 1] = { 0 };

	if (MAX(a_length, b_length) - MIN(a_length, b_length) > DISTANCE_MAX)
		return DISTANCE_MAX + 1;
	for (size_t j = 0; j <= b_length; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		cost[i][0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			least = MIN(least, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
	size_t typed_length = strlen(suggestion->typed);
	size_t length = strlen(name);

	if (!typed_length || typed_length > NAME_LENGTH_MAX || length > NAME_LENGTH_MAX)
		return;

	size_t distance = strncmp(suggestion->typed, name, typed_length) == 0
				  ? 1
				  : edit_distance(suggestion->typed, typed_length, name, length);

	if (distance > MIN(DISTANCE_MAX, (typed_length + 1) / 2))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}
