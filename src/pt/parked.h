// The stacks of a thread's suspended coroutines. PT has no stack pointer, so each is known only by
// the address at which it will go on.
#pragma once

#include "pt/call_stack.h"

struct pt_parked_frame {
	struct pt_frame frame;
	uint64_t earlier_ns; // or 0 if its start is unknown
};

struct pt_parked_stack {
	uint64_t address;
	size_t waiting;                        // how many stacks; any of them may be meant
	VECTOR(struct pt_parked_frame) frames; // the outermost first; none if those stacks differ
};

struct pt_parked {
	VECTOR(struct pt_parked_stack) stacks;
};

void pt_parked_deinit(struct pt_parked *parked);

// The top frame is a function that has switched to where the frame at `depth` returns. Suspends the
// coroutines above that, and ends the other frames from there up. If no frame marks a coroutine,
// it does nothing and returns false, unless `is_switch` says that one begins at `depth`.
bool pt_park(struct pt_parked *parked, struct pt_stack *stack, size_t depth, bool is_switch);

bool pt_parked_has(const struct pt_parked *parked, uint64_t address);

// Resumes the stack that goes on at `address`. False if none waits there, or it is not known which.
bool pt_unpark(struct pt_parked *parked, struct pt_stack *stack, uint64_t address);
