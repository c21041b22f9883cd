#include "sources/cpu.h"

#include <cpuid.h>
#include <x86intrin.h>

const struct cpu this_cpu = {
	.name = "x86-64",
	.abi = ABI_X86_64,
	.abi_32 = ABI_I386,
	.has_tsc = true,
	.large_result_takes_word = true,
	.first_release_with_fentry = "5.5",
	.argument_registers = 6,
	.first_release_with_stack_arguments = "6.6",
};

struct cpuid cpu_identify(uint32_t leaf)
{
	struct cpuid found = { 0 };

	__get_cpuid_count(leaf, 0, &found.eax, &found.ebx, &found.ecx, &found.edx);
	return found;
}

uint64_t cpu_ticks(void)
{
	return __rdtsc();
}

uint64_t cpu_ticks_in_order(void)
{
	_mm_lfence();
	uint64_t ticks = __rdtsc();

	_mm_lfence();
	return ticks;
}
