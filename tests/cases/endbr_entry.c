// Built with branch protection, so each function starts with endbr64 and any
// padding follows it. One function can return within its first few bytes.
// Right answer: direct and indirect calls are recorded under the right names.
// flags: -fcf-protection=full
// calls: maybe_count 200
// calls: indirect 100
#include "case.h"

static volatile long counted, indirects;

TRACED void maybe_count(int yes)
{
	if (__builtin_expect(yes, 0))
		counted++;
}

TRACED void indirect(void)
{
	indirects++;
}

int main(void)
{
	void (*volatile pointer)(void) = indirect;

	for (int i = 0; i < 100; i++) {
		maybe_count(0);
		maybe_count(1);
		pointer();
	}
	return verdict(counted == 100 && indirects == 100);
}
