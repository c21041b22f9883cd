// Functions whose calling convention an optimiser may change, or that do not use the usual one.
#include "../cases/case.h"

#define LOCAL static __attribute__((noinline))

struct point {
	long x, y;
};

static volatile long sink, opaque;

LOCAL long drops_first(long unused, long kept, long last)
{
	sink = kept;
	return last + 1;
}

LOCAL long takes_constant(long constant, long varying)
{
	sink = varying;
	return constant * varying;
}

LOCAL long reads_member(const struct point *point, long scale)
{
	return point->y * scale;
}

LOCAL long result_ignored(long value)
{
	sink = value;
	return value * 3;
}

LOCAL long result_constant(long value)
{
	sink = value;
	return 77;
}

LOCAL long swaps(long unused, long low, long high)
{
	long spare = low;

	low = high;
	high = spare;
	sink = low;
	sink = high;
	return low - high;
}

LOCAL long overwrites(long unused, long target, long source)
{
	target = source;
	source = 0;
	sink = target;
	return target + source;
}

LOCAL long shifts(long target, long source)
{
	target = source;
	source++;
	sink = target;
	return target + source;
}

TRACED long ignores_first(long unused, long kept)
{
	return kept + opaque;
}

TRACED __attribute__((ms_abi)) long foreign(long a, long b, double c)
{
	return a - b + (long)c;
}

int main(void)
{
	static struct point point;

	printf("%p\n", (void *)&point);
	for (long i = opaque; i < opaque + 2; i++) {
		point = (struct point){ 40 + i, 50 + i };
		sink = drops_first(10 + i, 20 + i, 30 + i);
		sink = takes_constant(7, 20 + i);
		sink = reads_member(&point, 2 + i);
		result_ignored(60 + i);
		sink = result_constant(70 + i);
		sink = swaps(10 + i, 20 + i, 30 + i);
		sink = overwrites(10 + i, 20 + i, 30 + i);
		sink = shifts(20 + i, 30 + i);
		sink = ignores_first(80 + i, 90 + i);
		sink = foreign(10 + i, 4, 2.5);
	}
	return 0;
}
