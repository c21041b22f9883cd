// Where a function's instructions begin, and how each can be reached. It is decoded from the
// function's first byte, since on x86-64 nothing else tells where the instruction before one began.
#pragma once

#include "base/vector.h"
#include "memory/timer/instruction.h"

struct code_run {
	const uint8_t *bytes;
	uint64_t address;
	uint32_t size;
};

// Both are offsets in the function.
struct branch_edge {
	uint32_t to, from;
};

// All zeroes is that of a function which could not be decoded.
struct outline {
	VECTOR(uint32_t) starts;
	VECTOR(struct branch_edge) edges; // by their targets
	VECTOR(uint32_t) indirect_jumps;  // one of each form
};

void outline_init(struct outline *outline, instruction_decoder *decode, struct code_run code);
void outline_deinit(struct outline *outline);

// Gives the start of the instruction that ends at `offset`. False unless another begins there.
bool outline_previous(const struct outline *outline, uint32_t offset, uint32_t *previous);

// Returns how many of the function's direct branches lead to `offset`, counting up to 2, and gives
// the first.
size_t outline_branches_to(const struct outline *outline, uint32_t offset, uint32_t *from);
