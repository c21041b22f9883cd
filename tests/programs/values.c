// Passes known values in each of the ways that the ABI has. test_values.py lists them.
#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "../cases/case.h"

enum colour {
	RED,
	GREEN = 7,
	BELOW = -3
};

enum mask {
	HIGHEST = 0x80000000
};

typedef const uint16_t port;

struct pair {
	long first, second;
};

struct mixed {
	double real;
	int whole;
};

struct floats {
	float x, y, z;
};

struct large {
	long words[5];
};

struct askew {
	char tag;
	long word;
} __attribute__((packed));

struct aligned {
	_Alignas(32) long word;
};

union either {
	double real;
	long whole;
};

struct bits {
	unsigned low : 3, high : 20;
	float real;
};

static volatile long double sink;

TRACED int8_t narrow(int8_t a, uint8_t b, int16_t c, port d, int32_t e, uint32_t f)
{
	sink = (long double)a + b + c + d + e + f;
	return a;
}

TRACED uint64_t wide(int64_t least, uint64_t most)
{
	sink = least;
	return most;
}

TRACED bool flags(bool yes, bool no, char letter)
{
	sink = no + letter;
	return yes;
}

TRACED enum colour paint(enum colour named, enum colour negative, enum colour odd, enum mask mask)
{
	sink = (long double)named + odd + mask;
	return negative;
}

TRACED float reals(float single, double precise, double zero, double endless, float nothing)
{
	sink = precise + zero + endless + nothing;
	return single * 2;
}

TRACED void *pointers(void *address, const long *null, unsigned char *bytes)
{
	sink = (uintptr_t)null + (uintptr_t)bytes;
	return address;
}

TRACED long spilled(int a, int b, int c, int d, int e, int f, int8_t g, const char *h, long i)
{
	sink = a + b + c + d + e + f + g + *h;
	return i;
}

TRACED double spilled_reals(double a, double b, double c, double d, double e, double f, double g,
			    double h, float i, int whole, double j)
{
	sink = a + b + c + d + e + f + g + h + i + whole;
	return j;
}

TRACED int after_pair(int before, struct pair pair, int after)
{
	sink = before + pair.first + pair.second;
	return after;
}

TRACED int after_mixed(struct mixed mixed, struct floats floats, int whole, double real)
{
	sink = mixed.real + mixed.whole + floats.x + floats.z + real;
	return whole;
}

TRACED int after_overlaid(union either either, struct bits bits, int whole, double real)
{
	sink = either.real + bits.high + bits.real + real;
	return whole;
}

// The pair finds one register left, and leaves it to the next argument.
TRACED int after_crowded_pair(int a, int b, int c, int d, int e, struct pair pair, int f, int g)
{
	sink = a + b + c + d + e + pair.second + f;
	return g;
}

TRACED int after_memory(struct large large, struct askew askew, struct aligned aligned, int a,
			int b, int c, int d, int e, int f, int g)
{
	sink = large.words[4] + askew.word + aligned.word + a + b + c + d + e + f;
	return g;
}

TRACED long double after_exotic(long double extended, double complex plane, __int128 huge,
				int whole, double real)
{
	sink = creal(plane) + cimag(plane) + (long)huge + whole + real;
	return extended;
}

TRACED struct large returns_large(long first, const char *text)
{
	return (struct large){ { first, *text } };
}

TRACED struct pair returns_pair(long first, long second)
{
	return (struct pair){ first, second };
}

TRACED int variadic(const char *format, ...)
{
	va_list more;

	va_start(more, format);
	int first = va_arg(more, int);

	va_end(more);
	return first + (*format != '%');
}

TRACED void nothing(void)
{
	sink = 0;
}

TRACED int reassigns(int count)
{
	while (count < 100)
		sink = count *= 3;
	return count;
}

int main(void)
{
	struct pair pair = { 100, 200 };

	sink = narrow(INT8_MIN, UINT8_MAX, INT16_MIN, UINT16_MAX, INT32_MIN, UINT32_MAX);
	sink = wide(INT64_MIN, UINT64_MAX);
	sink = flags(true, false, 'w');
	sink = paint(GREEN, BELOW, (enum colour)5, HIGHEST);
	sink = reals(0.1F, 1e300 / 3, -0.0, -INFINITY, NAN);
	sink = !pointers((void *)0xfeedface12345678, NULL, (unsigned char *)16);
	sink = spilled(1, 2, 3, 4, 5, 6, -7, "eight", -9);
	sink = spilled_reals(1, 2, 3, 4, 5, 6, 7, 8, 9.5F, 10, 11.25);
	sink = after_pair(1, pair, 2);
	sink = after_mixed((struct mixed){ 100, 200 }, (struct floats){ 300, 400, 500 }, 1, 2.5);
	sink = after_overlaid((union either){ 100 }, (struct bits){ 1, 200, 300 }, 4, 2.5);
	sink = after_crowded_pair(1, 2, 3, 4, 5, pair, 6, 7);
	sink = after_memory((struct large){ { 100 } }, (struct askew){ 0, 200 },
			    (struct aligned){ 300 }, 1, 2, 3, 4, 5, 6, 7);
	sink = after_exotic(100, 200, 300, 1, 2.5);
	sink = returns_large(1, "two").words[0];
	sink = returns_pair(1, 2).second;
	sink = variadic("%d", 5);
	nothing();
	return verdict(reassigns(2) == 162);
}
