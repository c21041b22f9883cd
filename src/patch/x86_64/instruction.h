// What a patcher needs to know about one instruction.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

enum {
	JUMP_SIZE = 5,
	SHORT_JUMP_SIZE = 2,
	FUNCTION_ALIGNMENT = 16,
	SYSCALL_SIZE = 2,
	INSTRUCTION_SIZE_LIMIT = 15,
};

enum operation {
	OPERATION_OTHER, // goes on to the next instruction, and runs anywhere
	OPERATION_NOP,
	OPERATION_LANDING, // endbr64, which must stay where indirect branches arrive
	OPERATION_JUMP,
	OPERATION_CONDITIONAL_JUMP,
	OPERATION_ODD_BRANCH,    // conditional, with no long form: jrcxz, loop, xbegin
	OPERATION_COMPUTED_JUMP, // through a register or a table: maybe a switch
	OPERATION_POINTER_JUMP,  // through a single pointer in memory
	OPERATION_CALL,
	OPERATION_INDIRECT_CALL,
	OPERATION_RETURN,
	OPERATION_SYSCALL,
	OPERATION_PINNED, // goes on, but must run where it is
	OPERATION_TRAP,   // never goes on
};

struct instruction {
	const uint8_t *bytes;
	uint64_t address;
	uint64_t target;   // of a direct branch, or of a RIP-relative operand
	uint8_t operation; // an enum operation
	uint8_t size;
	uint8_t relative_offset, relative_size; // of the field that gives `target`; 0 without one
	uint8_t condition;                      // the low four bits of a conditional jump's opcode
	uint8_t constant_size; // of the number that it ends with, if that could be an address
	uint8_t modrm_offset;
	uint16_t shape;          // the decoder's number for all of the above, or 0
	bool takes_address : 1;  // lea
	bool is_stack_based : 1; // its operand is %rsp, or is found through it
	bool may_fault : 1;      // it divides, or follows a pointer
	bool is_hint : 1;        // a NOP that other processors give a meaning
};

struct decoder *decoder_create(void);
void decoder_destroy(struct decoder *decoder);
DEFINE_AUTO_DESTROY(decoder)

// Fails unless the `size` bytes start with a whole, valid instruction.
bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
	    struct instruction *instruction);

// Much faster, for bytes that were decoded before and had this `shape`, which is not 0.
void decode_again(const struct decoder *decoder, uint16_t shape, const uint8_t *bytes,
		  uint64_t address, struct instruction *instruction);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->size;
}

static inline bool instruction_is_direct_jump(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_JUMP ||
	       instruction->operation == OPERATION_CONDITIONAL_JUMP ||
	       instruction->operation == OPERATION_ODD_BRANCH;
}

static inline bool instruction_is_indirect_jump(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_COMPUTED_JUMP ||
	       instruction->operation == OPERATION_POINTER_JUMP;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_CALL ||
	       instruction->operation == OPERATION_INDIRECT_CALL;
}

// 0 if it has none.
uint64_t instruction_constant(const struct instruction *instruction);

// Whether assemblers and linkers fill gaps with it.
bool instruction_is_padding(const struct instruction *instruction);

bool instruction_falls_through(const struct instruction *instruction);

// Whether nothing runs after it, if it is a function's last. A call there never returns.
bool instruction_ends_function(const struct instruction *instruction);

// Whether a stub can do the same. A call can be moved too, but at a price, and is not counted.
bool instruction_is_movable(const struct instruction *instruction);
