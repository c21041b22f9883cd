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

// Stacks that have the same calls differ only in their times.
static void add_twin(struct pt_parked_stack *place, const struct pt_stack *stack, size_t depth)
{
	if (place->frames.count != stack->frames.count - depth)
		place->frames.count = 0;
	for (size_t i = 0; i < place->frames.count; i++) {
		struct pt_parked_frame *kept = &place->frames.items[i];
		const struct pt_frame *frame = &stack->frames.items[depth + i];

		kept->earlier_ns = 0;
		if (kept->frame.routine != frame->routine ||
		    (i && kept->frame.return_address != frame->return_address))
			place->frames.count = 0;
	}
}

// Suspends the frames from `depth` up, which will go on at `address`.
static void suspend(struct pt_parked *parked, struct pt_stack *stack, size_t depth,
		    uint64_t address)
{
	struct pt_parked_stack *place = find(parked, address);
	size_t count = stack->frames.count - depth;

	if (place) {
		add_twin(place, stack, depth);
		place->waiting++;
	} else if (parked->stacks.count < PLACES_MAX && count && count <= FRAMES_MAX) {
		place = VECTOR_PUSH(&parked->stacks, (struct pt_parked_stack){ address, 1 });
		copy_frames(place, stack, depth);
		place->frames.items[0].frame.return_address = 0;
	}
	pt_stack_pop_to(stack, depth, EXIT_SWITCHED);
}

// The index of the innermost frame from `depth` up that marks a coroutine, or SIZE_MAX.
static size_t find_mark(const struct pt_stack *stack, size_t depth)
{
	for (size_t i = stack->frames.count; i-- > depth;)
		if (stack->frames.items[i].kind == PT_FRAME_COROUTINE)
			return i;
	return SIZE_MAX;
}

bool pt_park(struct pt_parked *parked, struct pt_stack *stack, size_t depth, bool is_switch)
{
	bool has_mark = find_mark(stack, depth) != SIZE_MAX;

	if (stack->frames.count == depth + 1 || !(has_mark || is_switch))
		return false;

	uint64_t address = pt_stack_pop(stack, EXIT_RETURN).return_address;

	if (!has_mark)
		suspend(parked, stack, depth, address);
	for (size_t mark; (mark = find_mark(stack, depth)) != SIZE_MAX;) {
		suspend(parked, stack, mark + 1, address);
		address = pt_stack_pop(stack, EXIT_RETURN).return_address;
	}
	pt_stack_pop_to(stack, depth, EXIT_RETURN);
	return true;
}

bool pt_unpark(struct pt_parked *parked, struct pt_stack *stack, uint64_t address)
{
	struct pt_parked_stack *place = find(parked, address);

	if (!place)
		return false;

	bool is_known = place->frames.count > 0;

	VECTOR_FOR_EACH(frame, &place->frames)
		pt_stack_resume(stack, frame->frame, frame->earlier_ns);
	if (!--place->waiting) {
		VECTOR_DEINIT(&place->frames);
		*place = parked->stacks.items[--parked->stacks.count];
	}
	return is_known;
}
