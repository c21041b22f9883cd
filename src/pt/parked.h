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
	VECTOR(struct pt_parked_frame) frames; // the outermost first
	size_t twins; // more stacks that wait there; then there are no frames, as any may be meant
};

struct pt_parked {
	VECTOR(struct pt_parked_stack) stacks;
};

void pt_parked_deinit(struct pt_parked *parked);

// The top frame is the function that switches. It has been left, and so have those from `depth` up.
void pt_park(struct pt_parked *parked, struct pt_stack *stack, size_t depth);

bool pt_parked_has(const struct pt_parked *parked, uint64_t address);

// Resumes the stack that goes on at `address`, whose outermost call will return to `return_address`.
// False if none waits there, or if it is not known which.
bool pt_unpark(struct pt_parked *parked, struct pt_stack *stack, uint64_t address,
	       uint64_t return_address);
