// Keeps twelve integers and ten doubles live across a call to a tiny local
// function. The compiler knows the callee spares the scratch registers (gcc by
// analysis, clang by attribute), so it leaves the values in them.
// Right answer: the result equals that of the same loop without the call.
// calls: tick 30000
#include "case.h"

#ifdef __clang__
#define SPARES_REGISTERS __attribute__((noinline, preserve_all))
#else
#define SPARES_REGISTERS __attribute__((noinline, noclone))
#endif

static volatile long calls;
static volatile unsigned long seed = 3;

SPARES_REGISTERS static void tick(void)
{
	calls++;
}

static inline __attribute__((always_inline)) unsigned long churn(int with_call)
{
	unsigned long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed;
	unsigned long g = seed, h = seed, i = seed, j = seed, k = seed, l = seed;
	double p = seed, q = seed + 1, r = seed + 2, s = seed + 3, t = seed + 4;
	double u = seed + 5, v = seed + 6, w = seed + 7, x = seed + 8, y = seed + 9;

	for (int n = 0; n < 30000; n++) {
		if (with_call)
			tick();
		a += l;
		b ^= a;
		c += b;
		d ^= c;
		e += d;
		f ^= e;
		g += f;
		h ^= g;
		i += h;
		j ^= i;
		k += j;
		l += k + 1;
		p = q - p;
		q = r - p;
		r = s - q;
		s = t - r;
		t = u - s;
		u += 1;
		v += u;
		w += v;
		x -= u;
		y += x;
		p = (long)p % 1000;
		q = (long)q % 1000;
		r = (long)r % 1000;
	}
	return (a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l) +
	       (long)(p + q + r + s + t + u + v + w + x + y);
}

int main(void)
{
	return verdict(churn(1) == churn(0) && calls == 30000);
}
