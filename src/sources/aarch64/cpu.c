#include "sources/cpu.h"

const struct cpu this_cpu = {
	.name = "aarch64",
	.abi = ABI_AARCH64,
	.abi_32 = ABI_ARM,
	.large_argument_takes_word = true,
	.aligns_register_pairs = true,
	// Earlier ones load such a program, but their ftrace cannot call it.
	.first_release_with_fentry = "6.4",
	.argument_registers = 8,
	.first_release_with_stack_arguments = "6.16",
};

struct cpuid cpu_identify(uint32_t leaf)
{
	return (struct cpuid){ 0 };
}

uint64_t cpu_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

uint64_t cpu_ticks_in_order(void)
{
	__asm__ volatile("isb" : : : "memory");
	uint64_t ticks = cpu_ticks();

	__asm__ volatile("isb" : : : "memory");
	return ticks;
}
