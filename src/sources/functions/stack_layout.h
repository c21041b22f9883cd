// Tells from a stack pointer which of a thread's stacks it is on.
#pragma once

#include "sources/functions/side_stacks.h"

// Stacks that nobody announced are told apart by distance: a call lies at most this far beneath
// the last one on a stack that is running, or on one that is suspended.
enum {
	RUNNING_STACK_REACH = 32 << 10,
	SUSPENDED_STACK_REACH = 8 << 10
};

struct stack_range {
	uint64_t low, high;
};

static inline bool range_holds(struct stack_range range, uint64_t address)
{
	return address >= range.low && address < range.high;
}

struct stack_layout {
	struct stack_range own; // the stack that the thread was born with
	struct stack_range signal;
	struct side_stacks *sides; // may lie inside `own`, as may `signal`
};

enum stack_kind {
	STACK_OWN,
	STACK_SIDE,
	STACK_SIGNAL,
};

struct stack_place {
	enum stack_kind kind;
	struct side_stack *side; // NULL for one not seen before
};

// `last` is the stack of the innermost open call, and `last_sp` that call's stack pointer.
struct stack_place stack_layout_locate(const struct stack_layout *layout, uint64_t sp,
				       struct stack_place last, uint64_t last_sp);

// The lowest address such that all from there up to `sp` is on the same stack as `sp`.
uint64_t stack_layout_floor(const struct stack_layout *layout, struct stack_place place,
			    uint64_t sp);
