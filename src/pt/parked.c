#include "pt/parked.h"

#include "base/numbers.h"

enum {
	// Past these, a stack is not kept, and comes back as calls in progress.
	PLACES_MAX = 64,
	FRAMES_MAX = 4096,
};

void pt_parked_deinit(struct pt_parked *parked)
{
	VECTOR_FOR_EACH(stack, &parked->stacks)
		VECTOR_DEINIT(&stack->frames);
	VECTOR_DEINIT(&parked->stacks);
}

static struct pt_parked_stack *find(const struct pt_parked *parked, uint64_t address)
{
	VECTOR_FOR_EACH(stack, &parked->stacks)
		if (stack->address == address)
			return stack;
	return NULL;
}

bool pt_parked_has(const struct pt_parked *parked, uint64_t address)
{
	return find(parked, address) != NULL;
}

static void copy_frames(struct pt_parked_stack *copy, const struct pt_stack *stack, size_t depth)
{
	const struct open_call *shown = stack->shown.items + stack->shown.count;
	size_t count = stack->frames.count - depth;

	VECTOR_RESERVE(&copy->frames, count);
	copy->frames.count = count;
	while (count--) {
		struct pt_parked_frame *frame = &copy->frames.items[count];

		*frame = (struct pt_parked_frame){ stack->frames.items[depth + count] };
		if (frame->frame.routine && (--shown)->has_start)
			frame->earlier_ns =
				larger(shown->earlier_ns + stack->time_ns - shown->start_ns, 1);
	}
}

void pt_park(struct pt_parked *parked, struct pt_stack *stack, size_t depth)
{
	uint64_t address = pt_stack_pop(stack, EXIT_RETURN).return_address;
	struct pt_parked_stack *place = find(parked, address);

	if (place) {
		place->twins++;
		place->frames.count = 0;
	} else if (parked->stacks.count < PLACES_MAX && stack->frames.count - depth <= FRAMES_MAX) {
		copy_frames(VECTOR_PUSH(&parked->stacks, (struct pt_parked_stack){ address }), stack,
			    depth);
	}
	pt_stack_pop_to(stack, depth, EXIT_SWITCHED);
}

bool pt_unpark(struct pt_parked *parked, struct pt_stack *stack, uint64_t address,
	       uint64_t return_address)
{
	struct pt_parked_stack *place = find(parked, address);

	if (!place)
		return false;
	if (place->twins) {
		place->twins--;
		return false;
	}

	bool is_known = place->frames.count > 0;

	if (is_known)
		place->frames.items[0].frame.return_address = return_address;
	VECTOR_FOR_EACH(frame, &place->frames)
		pt_stack_resume(stack, frame->frame, frame->earlier_ns);
	VECTOR_DEINIT(&place->frames);
	*place = parked->stacks.items[--parked->stacks.count];
	return is_known;
}
