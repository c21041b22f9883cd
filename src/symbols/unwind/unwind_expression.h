// Evaluates the DWARF expressions of unwind rules. It knows no branch, so each one ends.
#pragma once

#include "symbols/unwind/backtrace.h"
#include "symbols/unwind/frame_rules.h"

struct frame_registers {
	uint64_t values[UNWIND_REGISTERS];
	uint32_t lost; // a bit for each
};

static inline bool frame_register(const struct frame_registers *registers, uint64_t number,
				  uint64_t *value)
{
	if (number >= UNWIND_REGISTERS || registers->lost >> number & 1)
		return false;
	*value = registers->values[number];
	return true;
}

// The stack starts with `*first`, unless that is NULL.
bool unwind_expression_evaluate(struct unwind_rules expression,
				const struct backtrace_source *source,
				const struct frame_registers *registers, const uint64_t *first,
				uint64_t *result);
