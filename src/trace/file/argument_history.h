// A system call's arguments are stored as changes from those of an earlier call of its number.
#pragma once

#include "trace/format.h"
#include "trace/syscall.h"

// All zeroes at the start of each chunk.
struct argument_history {
	uint64_t rows[ARGUMENT_HISTORY_ROWS][SYSCALL_ARGUMENTS];
};

static inline uint64_t *argument_history_row(struct argument_history *history, uint32_t number)
{
	return history->rows[number % ARGUMENT_HISTORY_ROWS];
}
