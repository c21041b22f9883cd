// QEMU takes an interrupt only at a branch or the end of a page, so the store ends one.
#include <time.h>

long table[64];

int main(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
		long rounds = 100000, *at;

		__asm__ volatile("b 1f; .balign 4096; .skip 4096 - 8\n"
				 "1: mov %1, %2\n"
				 "stp xzr, xzr, [%1, #48]!\n"
				 "subs %0, %0, #1; b.ne 1b"
				 : "+r"(rounds), "=&r"(at)
				 : "r"(table)
				 : "memory", "cc");
	}
	return 0;
}
