#include "sources/functions/side_stacks.h"

#include <search.h>

#include "base/memory.h"

// Ranges that overlap compare equal.
static int compare_ranges(const void *left, const void *right)
{
	const struct side_stack *a = left, *b = right;

	return (a->low >= b->high) - (a->high <= b->low);
}

static void free_stack(void *pointer)
{
	struct side_stack *stack = pointer;

	VECTOR_DEINIT(&stack->suspended);
	free(stack);
}

struct side_stack *side_stacks_add(struct side_stacks *stacks, uint64_t low, uint64_t high)
{
	struct side_stack *stack = NEW(struct side_stack);

	stack->low = low;
	stack->high = high;
	if (!tsearch(stack, &stacks->tree, compare_ranges))
		abort();
	return stack;
}

void side_stacks_remove(struct side_stacks *stacks, struct side_stack *stack)
{
	tdelete(stack, &stacks->tree, compare_ranges);
	free_stack(stack);
}

void side_stacks_deinit(struct side_stacks *stacks)
{
	tdestroy(stacks->tree, free_stack);
	stacks->tree = NULL;
}

struct side_stack *side_stacks_any(const struct side_stacks *stacks, uint64_t low, uint64_t high)
{
	const struct side_stack range = { low, high };
	struct side_stack **found =
		low < high ? tfind(&range, &stacks->tree, compare_ranges) : NULL;

	return found ? *found : NULL;
}

struct side_stack *side_stacks_lowest(const struct side_stacks *stacks, uint64_t low, uint64_t high)
{
	struct side_stack *best = NULL;

	for (struct side_stack *found; (found = side_stacks_any(stacks, low, high)); best = found)
		high = found->low;
	return best;
}

struct side_stack *side_stacks_highest(const struct side_stacks *stacks, uint64_t low,
				       uint64_t high)
{
	struct side_stack *best = NULL;

	for (struct side_stack *found; (found = side_stacks_any(stacks, low, high)); best = found)
		low = found->high;
	return best;
}
