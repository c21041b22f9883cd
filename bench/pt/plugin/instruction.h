// Instructions, in the classes that matter to Intel PT.
#pragma once

#include <stdbool.h>

#include "qemu.h"

enum kind {
	PLAIN,
	MOVE_TO_CR3,
	CONDITIONAL,
	JUMP,
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	FAR, // system calls, software interrupts, and the returns from them
};

struct instruction {
	uint64_t address, end;
	uint64_t target; // of a direct branch
	enum kind kind;
};

// Has `reached` called before each instruction of the block, with its struct instruction.
void instrument(struct qemu_plugin_tb *block, void (*reached)(unsigned cpu, void *instruction));

// Whether only the next address tells where it went.
static inline bool is_indirect(const struct instruction *instruction)
{
	return instruction->kind >= INDIRECT_JUMP;
}

static inline bool can_lead_to(const struct instruction *instruction, uint64_t next)
{
	if (is_indirect(instruction) || next == instruction->target)
		return true;
	return next == instruction->end && instruction->kind <= CONDITIONAL;
}

// QEMU reports an instruction again for each round of a `rep`, and when it has to start it anew.
static inline bool is_repeated(const struct instruction *instruction, uint64_t next)
{
	return next == instruction->address && !can_lead_to(instruction, next);
}
