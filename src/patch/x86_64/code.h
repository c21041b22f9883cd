// A decoded run of code, usually one function, and the ways into each of its instructions.
#pragma once

#include "patch/x86_64/instruction.h"
#include "symbols/unwind/eh_frame.h"

#define NO_INSTRUCTION UINT32_MAX

// The ways into an instruction, other than from the one before it.
struct arrivals {
	uint32_t first_jump; // the direct jumps to it form a list of indices
	uint32_t next_jump;  // the next jump with the same target as this one
	bool from_elsewhere; // it is called, or its address is taken, or other code jumps to it
	bool split;          // something jumps into its middle
};

struct code {
	struct elf_file *file;
	struct decoder *decoder;
	struct address_range range;
	VECTOR(struct instruction) instructions;
	VECTOR(struct arrivals) arrivals; // one for each instruction, once they were sought
	bool has_computed_jumps;          // so there are targets that `arrivals` lacks
};

void code_init(struct code *code, struct elf_file *file, struct decoder *decoder);
void code_deinit(struct code *code);

// Replaces the contents. Fails unless the range is a whole number of valid instructions.
bool code_decode(struct code *code, struct address_range range);

// The same, given the `shape` that each instruction had when the range was first decoded.
bool code_decode_again(struct code *code, struct address_range range, const uint16_t *shapes);

// The index of the instruction that covers `address`, or NO_INSTRUCTION.
uint32_t code_index_at(const struct code *code, uint64_t address);

// Fills `arrivals` from the code's own instructions.
void code_find_arrivals(struct code *code);

void code_add_outside_arrival(struct code *code, uint64_t target);

// Adds the cases of each switch whose table has a form that gcc or clang gives it. A table's length
// is not known, so this may add too many. It misses the labels of a computed goto.
void code_find_table_targets(struct code *code);

// Adds the jumps back from the code that this jumps to, such as its .cold part. Fails if some of
// that cannot be read.
bool code_find_returning_jumps(struct code *code, const struct unwind_table *unwind);

// Whether the instruction can be reached other than from the one before it.
bool code_is_target(const struct code *code, uint32_t index);

// Whether the one before it runs on into it. Padding that nothing reaches does not.
bool code_is_fallen_into(const struct code *code, uint32_t index);

// The bytes of padding at `address`, counted until there are `wanted` or `limit` is reached.
uint64_t code_padding_at(struct code *code, uint64_t address, uint64_t limit, uint64_t wanted);
