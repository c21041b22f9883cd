// Instructions with their operands, which are slow to decode and seldom needed.
#pragma once

#include <Zydis/Zydis.h>

#include "patch/x86_64/code.h"

struct full_instruction {
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool decode_operands(const struct instruction *instruction, struct full_instruction *full);

// The 64-bit register that the operand is part of, or ZYDIS_REGISTER_NONE.
ZydisRegister whole_register(const ZydisDecodedOperand *operand);

bool writes_register(const struct full_instruction *full, ZydisRegister whole);

enum jump_source {
	JUMP_LOADED,     // from memory, from a call or from a constant
	JUMP_CALCULATED, // as for a table of offsets
	JUMP_UNTRACED,   // it was set before this straight run of code
};

// Where the address of an indirect jump comes from.
enum jump_source jump_source_at(const struct code *code, uint32_t index);
