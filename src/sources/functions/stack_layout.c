#include "sources/functions/stack_layout.h"

// A thread's own stack may be larger than we were told; frames this close continue it.
enum {
	OWN_STACK_REACH = 256 << 10
};

static uint64_t beneath(uint64_t address, uint64_t distance)
{
	return address > distance ? address - distance : 0;
}

static struct side_stack *guess_side(const struct stack_layout *layout, uint64_t sp,
				     const struct side_stack *running)
{
	struct side_stack *above = side_stacks_lowest(layout->sides, sp, sp + RUNNING_STACK_REACH);

	if (above && above->guessed &&
	    (above == running || above->low - sp <= SUSPENDED_STACK_REACH))
		return above;
	return NULL;
}

struct stack_place stack_layout_locate(const struct stack_layout *layout, uint64_t sp,
				       struct stack_place last, uint64_t last_sp)
{
	if (range_holds(layout->signal, sp))
		return (struct stack_place){ STACK_SIGNAL };

	struct side_stack *side = side_stacks_any(layout->sides, sp, sp + 1);

	if (side)
		return (struct stack_place){ STACK_SIDE, side };
	if (range_holds(layout->own, sp) ||
	    (last.kind == STACK_OWN && sp < last_sp && last_sp - sp <= OWN_STACK_REACH))
		return (struct stack_place){ STACK_OWN };
	return (struct stack_place){ STACK_SIDE, guess_side(layout, sp, last.side) };
}

uint64_t stack_layout_floor(const struct stack_layout *layout, struct stack_place place,
			    uint64_t sp)
{
	uint64_t floor = layout->own.low, top = sp;

	if (place.kind == STACK_SIGNAL)
		return range_holds(layout->signal, sp) ? layout->signal.low : sp;
	if (place.kind == STACK_SIDE) {
		floor = beneath(place.side->low, place.side->guessed ? RUNNING_STACK_REACH : 0);
		top = place.side->low;
	}
	const struct side_stack *side = side_stacks_highest(layout->sides, floor, top);

	if (side)
		floor = side->high;
	if (layout->signal.high > floor && layout->signal.low < sp)
		floor = layout->signal.high;
	return floor;
}
