// How the System V ABI for x86-64 passes a type.
#pragma once

#include "symbols/dwarf/die.h"

enum passing_way {
	PASSED_UNCERTAINLY,  // DWARF does not tell, or compilers disagree
	PASSED_IN_REGISTERS, // or on the stack once they run out
	PASSED_IN_MEMORY,
	PASSED_AS_X87,     // in memory, but returned in a register
	PASSED_BY_POINTER, // a hidden one
};

struct passing {
	enum passing_way way;
	unsigned integers, vectors; // registers
	uint64_t size, alignment;
	bool stack_is_uncertain; // compilers disagree on what happens once registers run out
	bool may_be_packed;      // and so have less than `alignment`
};

// Of the type that a parameter or a function has.
struct passing sysv_classify(struct die typed);
