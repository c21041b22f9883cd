#include "pt/jumps.h"

#include "pt/landing.h"
#include "pt/recovery.h"

enum {
	HIDDEN_FRAMES_MAX = 64
};

void pt_enter(struct pt_thread *thread, const struct pt_block *block, uint64_t return_address,
	      bool is_kernel)
{
	struct pt_frame *caller = pt_stack_top(&thread->stack);

	if (block->routine->sets_jump && caller)
		caller->jump_address = return_address;
	pt_stack_enter(&thread->stack, (struct pt_frame){ .return_address = return_address,
							  .routine = pt_shown_routine(block),
							  .is_kernel = is_kernel });
}

const struct pt_routine *pt_running_routine(const struct pt_stack *stack)
{
	size_t count = stack->frames.count;

	for (size_t i = count; i > 0 && i + HIDDEN_FRAMES_MAX > count; i--) {
		const struct pt_frame *frame = &stack->frames.items[i - 1];

		if (frame->routine || frame->kind != PT_FRAME_CALL)
			return frame->routine;
	}
	return NULL;
}

void pt_take_call(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);
	const struct pt_block *block = event->block;
	bool is_kernel = pt_is_kernel(event->address);

	// Hand-written code calls its own labels.
	if (!block->is_entry && top && (top->routine == block->routine || !top->routine))
		pt_stack_enter(&thread->stack, (struct pt_frame){ .return_address = event->address,
								  .is_kernel = is_kernel });
	else
		pt_enter(thread, block, event->address, is_kernel);
}

// Takes the top frame's place, unless that is no call.
static void tail_call(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);
	uint64_t return_address = 0;

	if (top && top->kind == PT_FRAME_CALL)
		return_address = pt_stack_pop(&thread->stack, EXIT_TAIL).return_address;
	pt_enter(thread, event->block, return_address, pt_is_kernel(event->address));
}

void pt_take_crossing(struct pt_thread *thread, const struct pt_event *event)
{
	if (event->block->is_entry || !pt_may_run(pt_running_routine(&thread->stack), event->block))
		tail_call(thread, event);
}

// A coroutine's calls nest inside the call that resumed it.
static void switch_stacks(struct pt_thread *thread, const struct pt_event *event)
{
	struct pt_stack *stack = &thread->stack;
	struct pt_frame switcher = pt_stack_pop(stack, EXIT_RETURN);

	pt_stack_enter(stack, (struct pt_frame){ .return_address = switcher.return_address,
						 .kind = PT_FRAME_COROUTINE,
						 .is_kernel = switcher.is_kernel });
	if (event->block->is_entry)
		pt_enter(thread, event->block, 0, switcher.is_kernel);
	else if (!pt_unpark(&thread->parked, stack, event->address))
		pt_reveal(thread, event);
}

// The flow goes on at the address to which the frame at `depth` would return.
static void return_past(struct pt_thread *thread, size_t depth)
{
	struct pt_stack *stack = &thread->stack;
	const struct pt_routine *running = pt_running_routine(stack);

	if (running && running->jumps_away) {
		pt_stack_pop_to(stack, depth, EXIT_UNWOUND);
	} else if (pt_park(&thread->parked, stack, depth, running && running->switches_stack)) {
		thread->has_coroutines = true;
	} else {
		while (stack->frames.count > depth && !pt_stack_pop(stack, EXIT_RETURN).routine)
			continue;
		pt_stack_pop_to(stack, depth, EXIT_UNWOUND);
	}
}

static bool is_switch(const struct pt_thread *thread, const struct pt_event *event,
		      enum pt_landing_kind landing)
{
	const struct pt_routine *running = pt_running_routine(&thread->stack);

	if (VECTOR_LAST(&thread->stack.frames)->kind != PT_FRAME_CALL ||
	    (running && running->jumps_away))
		return false;
	if (pt_parked_has(&thread->parked, event->address))
		return true;
	return landing != PT_LANDING_SURE &&
	       ((running && running->switches_stack) ||
		(thread->has_coroutines && pt_event_kind(event) == PT_EVENT_RETURN));
}

// By an indirect jump, or by a return that the top frame did not expect, into a function's middle.
static void land(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_routine *running = pt_running_routine(&thread->stack);
	struct pt_landing landing = pt_find_landing(thread, event);

	if (landing.kind == PT_LANDING_RETURN)
		return_past(thread, landing.depth);
	else if (is_switch(thread, event, landing.kind))
		switch_stacks(thread, event);
	else if (landing.kind != PT_LANDING_NONE)
		pt_stack_pop_to(&thread->stack, landing.depth, EXIT_UNWOUND);
	else if (running && running->jumps_away)
		pt_settle(thread, event, EXIT_UNWOUND);
	else if (pt_event_kind(event) == PT_EVENT_RETURN)
		pt_settle(thread, event, EXIT_UNFINISHED);
	else if (!event->block->routine->is_orphan)
		tail_call(thread, event);
}

void pt_take_jump(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);
	const struct pt_routine *routine = event->block->routine;

	if (routine->is_hidden)
		return;
	if (event->block->is_entry || !top || (routine->is_unknown && !top->routine))
		tail_call(thread, event);
	else if (routine->is_orphan ||
		 !pt_may_run(pt_running_routine(&thread->stack), event->block))
		land(thread, event);
}

// The call that has returned had no known caller.
static void meet_caller(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);

	if (top && top->kind != PT_FRAME_CALL && top->kind != PT_FRAME_TRAP &&
	    top->return_address == event->address)
		pt_stack_pop(&thread->stack, EXIT_RETURN);
	else if (event->block->is_entry)
		pt_enter(thread, event->block, 0, pt_is_kernel(event->address));
	else if (!top || top->kind != PT_FRAME_CALL)
		pt_reveal(thread, event);
	else if (!pt_may_run(top->routine, event->block))
		pt_settle(thread, event, EXIT_UNFINISHED);
}

void pt_take_return(struct pt_thread *thread, const struct pt_event *event)
{
	struct pt_stack *stack = &thread->stack;
	const struct pt_frame *top = pt_stack_top(stack);
	bool is_call = top && top->kind == PT_FRAME_CALL;
	uint64_t expected = is_call ? top->return_address : 0;
	// A signal's handler returns to the code that asks the kernel to end the signal.
	bool has_caller = event->block && event->block->kind != PT_BLOCK_SIGNAL_RETURN;

	if (has_caller && expected && expected != event->address) {
		if (event->block->is_entry)
			switch_stacks(thread, event);
		else
			land(thread, event);
		return;
	}
	if (is_call)
		pt_stack_pop(stack, EXIT_RETURN);
	if (has_caller && (!expected || !stack->frames.count))
		meet_caller(thread, event);
}
