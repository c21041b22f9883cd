// Writes integers where printf is too slow. The digits end at `end`, and the result is their start.
#pragma once

#include <stdint.h>

enum {
	DECIMAL_SIZE_MAX = 20, // with a sign or without
};

static inline char *decimal_before(char *end, uint64_t number)
{
	do
		*--end = (char)('0' + number % 10);
	while (number /= 10);
	return end;
}

static inline char *signed_decimal_before(char *end, int64_t number)
{
	char *first = decimal_before(end, number < 0 ? -(uint64_t)number : (uint64_t)number);

	if (number < 0)
		*--first = '-';
	return first;
}
