// Works out what registers held before an instruction, from what they hold after it.
#pragma once

#include "memory/timer/instruction.h"

enum {
	PATH_LENGTH_MAX = 16
};

struct registers {
	uint64_t values[REGISTERS];
	uint32_t known; // a bit for each
};

// These two are false if it needs a register that is not known.
bool term_value(struct term term, const struct registers *registers, uint64_t *value);
bool formula_value(const struct formula *formula, const struct registers *registers,
		   uint64_t *value);

// `path` has instructions that ran one after another, the latest first. Returns what is sure of the
// registers before the latest.
struct registers registers_before(const struct instruction *path, size_t length,
				  const struct registers *after);
