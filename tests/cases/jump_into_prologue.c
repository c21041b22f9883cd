// Calls hand-written functions whose first five bytes are unsafe to overwrite:
// one loops back into them, one is entered there from another function, and one
// is reached there by an indirect jump.
// Right answer: unchanged results. A tracer may skip these three, not break them.
// calls: check 100
#include "case.h"

#define FUNCTION(name, body)                                                                       \
	__asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name                   \
		",@function\n" #name ":\n.cfi_startproc\n" body "\n.cfi_endproc\n"                 \
		".size " #name ",.-" #name "\n.popsection");                                       \
	int name(int)

FUNCTION(loops_back, "xor %eax,%eax\n1: add $3,%eax\n dec %edi\n jnz 1b\n ret");
FUNCTION(shared_tail, "xor %eax,%eax\n.Lshared: add %edi,%eax\n add $1000,%eax\n ret");
FUNCTION(side_door, "mov $5,%eax\n add $2,%eax\n jmp .Lshared");
FUNCTION(computed, "xor %eax,%eax\n1: add $7,%eax\n lea 1b(%rip),%rdx\n"
		   "dec %edi\n jz 2f\n jmp *%rdx\n2: ret");

static volatile int calls;

TRACED int check(int n)
{
	calls++;
	return loops_back(n) == 3 * n && shared_tail(n) == n + 1000 && side_door(n) == n + 1007 &&
	       computed(n) == 7 * n;
}

int main(void)
{
	int good = 1;

	for (int n = 1; n <= 100; n++)
		good &= check(n);
	good &= calls == 100;
	return verdict(good);
}
