// A process's coroutine stacks, and the calls suspended on each. They belong to no one thread,
// since a coroutine may move between them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

// A call that has not ended.
struct frame {
	uint64_t sp; // where its return address is
	uint64_t start_ns;
	uint64_t earlier_ns; // how long a coroutine's call ran before it was resumed
	uint32_t return_word;
	uint32_t boundary; // its end changes more than the depth, so the fast loop leaves it alone
};

struct side_stack {
	uint64_t low, high;
	bool guessed; // no makecontext announced it, so the range is only what has been seen in use
	VECTOR(struct frame) suspended;
	struct call_tracker *running_on; // which holds the frames instead
};

struct side_stacks {
	void *tree;
};

// The range must be free.
struct side_stack *side_stacks_add(struct side_stacks *stacks, uint64_t low, uint64_t high);
void side_stacks_remove(struct side_stacks *stacks, struct side_stack *stack);
void side_stacks_deinit(struct side_stacks *stacks);

// Of the stacks that overlap the range: any one, the lowest, the highest. NULL if there is none.
struct side_stack *side_stacks_any(const struct side_stacks *stacks, uint64_t low, uint64_t high);
struct side_stack *side_stacks_lowest(const struct side_stacks *stacks, uint64_t low,
				      uint64_t high);
struct side_stack *side_stacks_highest(const struct side_stacks *stacks, uint64_t low,
				       uint64_t high);
