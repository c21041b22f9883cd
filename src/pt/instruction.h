// What Intel PT makes of one x86-64 instruction.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

#include "code/image.h"

enum pt_operation {
	PT_OPERATION_PLAIN,
	PT_OPERATION_CONDITIONAL,
	PT_OPERATION_JUMP,
	PT_OPERATION_CALL,
	PT_OPERATION_INDIRECT_JUMP,
	PT_OPERATION_INDIRECT_CALL,
	PT_OPERATION_RETURN,
	PT_OPERATION_FAR_CALL, // also system calls and software interrupts
	PT_OPERATION_FAR_RETURN,
	PT_OPERATION_MISSING, // its bytes are not there
	PT_OPERATION_INVALID,
};

struct pt_instruction {
	enum pt_operation operation;
	uint64_t end;
	uint64_t target; // of a direct branch
};

void pt_instruction_decoder_init(ZydisDecoder *decoder);

struct pt_instruction pt_instruction_at(const ZydisDecoder *decoder, struct code_image *image,
					uint64_t address);

// Whether the instruction before `address` does this. No byte below `start` is read.
bool pt_follows_store_of_return(struct code_image *image, uint64_t start, uint64_t address);
bool pt_follows_choice_of_sigreturn(struct code_image *image, uint64_t start, uint64_t address);

// Whether it is int3 or pause, which a retpoline puts where only speculation goes.
bool pt_is_speculation_trap(struct code_image *image, uint64_t address);
