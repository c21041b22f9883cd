// What one instruction does, as far as that tells which memory it touched. Registers have the
// numbers by which their CPU encodes them.
#pragma once

#include <stddef.h>

#include "trace/memory.h"

enum {
	REGISTERS = 32,
	X86_COUNT_REGISTER = 1,
	X86_STACK_POINTER = 4,
	ARM_STACK_POINTER = 31,
	INSTRUCTION_SIZE_MAX = 15,
};

#define ALL_REGISTERS UINT32_MAX

// The low `bits` of a register, extended, and then shifted left. All zeroes is the number 0.
struct term {
	uint8_t number, bits, shift;
	bool is_signed;
	bool is_hidden; // no sample has it, as with a vector of indexes
};

static inline struct term whole_register(unsigned number)
{
	return (struct term){ (uint8_t)number, 64 };
}

enum operation {
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_AND,
	OPERATION_OR,
	OPERATION_XOR,
	OPERATION_SHIFT_RIGHT, // which keeps the sign if `left` has one
};

// The low `bits` of: left OPERATION (right + constant). With no bits there is no formula.
struct formula {
	enum operation operation;
	struct term left, right;
	uint64_t constant;
	uint8_t bits;
};

enum flow {
	FLOW_NEXT,
	FLOW_CONDITIONAL,
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_CALL, // also of the kernel
	FLOW_END,  // a return or a trap
};

// Its formulas take the registers as they were before it ran.
struct instruction {
	uint8_t size;
	enum flow flow;
	// Where a branch goes; or with `jumps_through_memory`, where that is stored.
	struct formula target;
	bool jumps_through_memory;

	enum memory_op op; // MEMORY_OP_UNKNOWN if it touches no data
	struct formula address;
	uint8_t access_size; // or 0
	bool is_locked;
	bool is_inexact; // it touches the data at `address`, but perhaps not those very bytes
	bool is_string;  // it moves its register on past the data
	bool repeats;    // it can be interrupted midway
	bool can_fuse;   // a comparison that Intel's CPUs join to the branch after it

	uint32_t written; // a bit for each register that it may change
	uint8_t result_register;
	struct formula result;
};

// False if the bytes are no instruction.
typedef bool instruction_decoder(const uint8_t *bytes, size_t size, uint64_t address,
				 struct instruction *instruction);

instruction_decoder decode_x86_64, decode_aarch64;
