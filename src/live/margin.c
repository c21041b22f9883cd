#include "live/margin.h"

#include <string.h>

#include "base/units.h"

enum {
	TIME_WIDTH = 10,
	DURATION_WIDTH = 6,
	DECIMALS = 3,
	MARGIN_SIZE_MAX = 64,
};

#define APPEND(out, literal) ((uint8_t *)mempcpy(out, literal, sizeof(literal) - 1))

// As "%*.3f" would, but many times faster, and rounded down.
static inline uint8_t *put_milliseconds(uint8_t *out, uint64_t ns, size_t least_width)
{
	uint64_t rest = ns / NS_PER_US;
	size_t width = sizeof("0.000") - 1;

	for (uint64_t whole = ns / NS_PER_MS; whole >= 10; whole /= 10)
		width++;
	memset(out, ' ', least_width);

	uint8_t *end = out + (width > least_width ? width : least_width), *digit = end;

	for (int i = 0; i < DECIMALS; i++, rest /= 10)
		*--digit = (uint8_t)('0' + rest % 10);
	*--digit = '.';
	do
		*--digit = (uint8_t)('0' + rest % 10);
	while (rest /= 10);
	return end;
}

void margin_put(struct buffer *out, uint64_t time_ns, uint64_t duration_ns)
{
	uint8_t *next = put_milliseconds(buffer_reserve(out, MARGIN_SIZE_MAX), time_ns, TIME_WIDTH);

	if (duration_ns == NO_DURATION) {
		next = APPEND(next, " (         ): ");
	} else {
		next = put_milliseconds(APPEND(next, " ("), duration_ns, DURATION_WIDTH);
		next = APPEND(next, " ms): ");
	}
	out->size = (size_t)(next - out->bytes);
}
