// Passes and returns doubles in all eight registers, a long double, a complex
// long double and variadic doubles, often enough to fill a trace buffer.
// Right answer: every value arrives and returns exactly as it was sent.
// calls: weigh 20000
// calls: halve 20000
// calls: swap_parts 20000
// calls: sum_rest 20000
#include <complex.h>
#include <stdarg.h>

#include "case.h"

static volatile long calls;
struct pair {
	double lo, hi;
};

TRACED struct pair weigh(double a, double b, double c, double d, double e, double f, double g,
			 double h)
{
	calls++;
	return (struct pair){ a + 2 * b + 3 * c + 4 * d, e + 2 * f + 3 * g + 4 * h };
}

TRACED long double halve(long double x)
{
	calls++;
	return x / 2;
}

TRACED long double complex swap_parts(long double complex z)
{
	calls++;
	return cimagl(z) + creall(z) * I;
}

TRACED double sum_rest(int n, ...)
{
	double sum = 0;
	va_list ap;

	calls++;
	va_start(ap, n);
	while (n--)
		sum += va_arg(ap, double);
	va_end(ap);
	return sum;
}

int main(void)
{
	int good = 1;

	for (int i = 0; i < 20000; i++) {
		double x = i;
		struct pair p = weigh(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7);

		good &= p.lo == 10 * x + 20 && p.hi == 10 * x + 60;
		good &= halve(0x1p63L + i) * 2 - 0x1p63L == i;
		good &= swap_parts(x + 0.5L * I) == 0.5L + x * I;
		good &= sum_rest(3, x, 0.25, 0.5) == x + 0.75;
	}
	good &= calls == 80000;
	return verdict(good);
}
