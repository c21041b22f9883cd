// What the sources must know of the CPU that weft was built for. The build takes it from the folder
// of that CPU's name, as the BPF programs do their cpu_*.h.
#pragma once

#include "trace/syscall.h"

struct cpu {
	const char *name;
	enum syscall_abi abi, abi_32; // of 64-bit programs, and of 32-bit ones
	bool has_tsc;

	// How the kernel's functions pass what is too large for two registers: a result's address
	// takes the first argument's register, or an argument's own address takes one.
	bool large_result_takes_word, large_argument_takes_word;
	bool aligns_register_pairs; // a 128-bit number starts in an even register
	const char *first_release_with_fentry;
	// The words that a BPF trampoline can save, until it learnt to copy those on the stack.
	unsigned argument_registers;
	const char *first_release_with_stack_arguments;
};

extern const struct cpu this_cpu;

// The counter with which the hardware stamps its traces: the TSC, or Arm's virtual counter. Nothing
// is reordered across the second.
uint64_t cpu_ticks(void);
uint64_t cpu_ticks_in_order(void);

struct cpuid {
	uint32_t eax, ebx, ecx, edx;
};

// All zeroes if the CPU has no such leaf, or is no x86.
struct cpuid cpu_identify(uint32_t leaf);
