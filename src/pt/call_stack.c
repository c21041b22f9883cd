#include "pt/call_stack.h"

#include "base/numbers.h"

static size_t shown_depth(void *context)
{
	return ((struct pt_stack *)context)->shown.count;
}

static struct open_call shown_at(void *context, size_t level)
{
	return ((struct pt_stack *)context)->shown.items[level];
}

void pt_stack_init(struct pt_stack *stack, struct trace_writer *writer,
		   struct code_catalog *catalog, uint32_t thread)
{
	*stack = (struct pt_stack){ .catalog = catalog };
	stack->encoder = call_encoder_create(
		writer, thread, (struct call_stack_view){ stack, shown_depth, shown_at });
}

void pt_stack_deinit(struct pt_stack *stack)
{
	call_encoder_destroy(stack->encoder);
	VECTOR_DEINIT(&stack->frames);
	VECTOR_DEINIT(&stack->shown);
}

static uint32_t number_of(struct pt_stack *stack, struct pt_routine *routine)
{
	if (!routine->number)
		routine->number = code_catalog_number(stack->catalog, routine->function) + 1;
	return routine->number - 1;
}

void pt_stack_write_entry(struct pt_stack *stack, struct pt_routine *routine)
{
	uint32_t function = number_of(stack, routine);

	call_encoder_enter(stack->encoder, stack->time_ns, function);
	VECTOR_PUSH(&stack->shown, (struct open_call){ .function = function,
						       .has_start = true,
						       .start_ns = stack->time_ns });
	stack->calls++;
}

void pt_stack_resume(struct pt_stack *stack, struct pt_frame frame, uint64_t earlier_ns)
{
	VECTOR_PUSH(&stack->frames, frame);
	if (!frame.routine)
		return;

	uint32_t function = number_of(stack, frame.routine);

	call_encoder_resume(stack->encoder, stack->time_ns, function, earlier_ns);
	VECTOR_PUSH(&stack->shown, (struct open_call){ .function = function,
						       .has_start = earlier_ns > 0,
						       .start_ns = stack->time_ns,
						       .earlier_ns = earlier_ns });
}

struct pt_frame pt_stack_pop(struct pt_stack *stack, enum exit_how how)
{
	struct pt_frame frame = stack->frames.items[--stack->frames.count];

	if (frame.routine) {
		call_encoder_exit(stack->encoder, stack->time_ns, how);
		stack->shown.count--;
	}
	return frame;
}

void pt_stack_pop_to(struct pt_stack *stack, size_t depth, enum exit_how how)
{
	while (stack->frames.count > depth)
		pt_stack_pop(stack, how);
}

// Calls and returns alternate at random, so the same instructions do both, with no branch between
// them. Each event stores a frame above the top, and only a call then counts it.
const struct pt_event *pt_stack_take_plain(struct pt_stack *stack, const struct pt_event *event,
					   const struct pt_event *end, uint64_t base_ns)
{
	enum {
		LEAST_BURST = 16,
		BURST = 1024,
	};

	if (!stack->frames.count || pt_event_kind(event) > PT_EVENT_RETURN)
		return event;

	// A thread that makes few calls gets little room, since there may be thousands.
	size_t burst = smaller(smaller(BURST, LEAST_BURST + stack->calls / 16), end - event);
	struct call_room room = call_encoder_room(stack->encoder, burst);
	const struct pt_event *first = event;
	uint64_t last_ns = call_encoder_time(stack->encoder), least_ns = stack->time_ns;
	size_t long_count = 0, calls = 0;

	end = event + smaller(burst, room.events);
	VECTOR_RESERVE(&stack->frames, stack->frames.count + burst + 1);
	VECTOR_RESERVE(&stack->shown, stack->shown.count + burst + 1);

	struct pt_frame *bottom = stack->frames.items, *top = VECTOR_LAST(&stack->frames);
	struct open_call *free_shown = stack->shown.items + stack->shown.count;

	for (; event < end && pt_event_kind(event) <= PT_EVENT_RETURN; event++) {
		struct pt_routine *routine = event->block->routine;
		uint64_t is_call = pt_event_kind(event) == PT_EVENT_CALL;
		uint64_t time_ns =
			larger(pt_event_time(event) + base_ns, larger(last_ns, least_ns));
		uint64_t delta_ns = time_ns - last_ns;
		uint32_t function = routine->number - 1;
		bool can_enter = (function < CALL_DIRECT_FUNCTIONS) & !routine->sets_jump &
				 event->block->is_entry;
		bool can_exit = (top->return_address == event->address) & (top->routine != NULL) &
				(top > bottom);

		if (!((can_enter & is_call) | (can_exit & !is_call)) | (delta_ns > UINT32_MAX))
			break;
		top[1] = (struct pt_frame){ .return_address = event->address,
					    .routine = routine,
					    .is_kernel = pt_is_kernel(event->address) };
		*free_shown = (struct open_call){ .function = function,
						  .has_start = true,
						  .start_ns = time_ns };
		top += (int64_t)(2 * is_call - 1);
		free_shown += (int64_t)(2 * is_call - 1);
		calls += is_call;
		*room.ops++ = (uint16_t)((CALL_OP_FIRST_FUNCTION + function) & -is_call);
		*room.deltas++ = (uint8_t)smaller(delta_ns, CALL_DELTA_ESCAPE);
		room.long_deltas[long_count] = (uint32_t)delta_ns;
		long_count += delta_ns >= CALL_DELTA_ESCAPE;
		last_ns = time_ns;
	}
	call_encoder_commit(stack->encoder, (size_t)(event - first), long_count, last_ns);
	stack->frames.count = (size_t)(top - bottom) + 1;
	stack->shown.count = (size_t)(free_shown - stack->shown.items);
	stack->time_ns = larger(last_ns, least_ns);
	stack->calls += calls;
	return event;
}
