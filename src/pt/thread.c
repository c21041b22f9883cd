#include "pt/thread.h"

#include <string.h>

#include "base/numbers.h"

enum {
	DEPTH_MAX = 1 << 22,
	DEEP_SEARCH = 1 << 10,
	// A function that runs this many events without returning is taken to be a long call.
	LONG_CALL_EVENTS = 256,
	SYSCALL_SIZE = 2,
};

#define NO_FRAME SIZE_MAX

void pt_thread_deinit(struct pt_thread *thread)
{
	pt_stack_deinit(&thread->stack);
	VECTOR_DEINIT(&thread->before_gap);
	pt_parked_deinit(&thread->parked);
	pt_callers_deinit(&thread->callers);
}

void pt_thread_lose(struct pt_thread *thread, uint64_t time_ns)
{
	struct pt_stack *stack = &thread->stack;

	stack->time_ns = larger(stack->time_ns, time_ns);
	if (stack->frames.count)
		thread->before_gap.count = 0;
	VECTOR_FOR_EACH(frame, &stack->frames)
		VECTOR_PUSH(&thread->before_gap, *frame);
	pt_stack_pop_to(stack, 0, EXIT_UNFINISHED);
	pt_parked_deinit(&thread->parked);
	thread->resume_address = 0;
	thread->is_lost = true;
}

// A stretch is searched once, so that the time stays linear.
static void find_callers(struct pt_thread *thread, struct pt_events *events,
			 const struct pt_event *here)
{
	pt_callers_find(&thread->callers, here, here + 1 < events->searched ? here : events->end,
			thread->tid);
	if (thread->callers.stop > events->searched)
		events->searched = thread->callers.stop;
}

static void resume_callers(struct pt_thread *thread, size_t count)
{
	while (count--)
		pt_stack_resume(&thread->stack, thread->callers.frames.items[count], 0);
}

// Callers that do not return in time to be found are taken from the stack before the gap.
static void resume_from_before_gap(struct pt_thread *thread, const struct pt_event *here)
{
	struct pt_callers *callers = &thread->callers;
	const struct pt_frame *old = thread->before_gap.items;
	struct pt_agreement agreement;

	if (!pt_callers_align(callers, old, thread->before_gap.count, &agreement) ||
	    (!agreement.has_address && callers->stop - here < LONG_CALL_EVENTS))
		return;

	size_t outer = callers->frames.count - 1 - agreement.caller;

	if (agreement.frame < outer)
		return;
	for (size_t i = 0; i < agreement.frame - outer; i++)
		pt_stack_resume(&thread->stack, old[i], 0);
	*VECTOR_LAST(&callers->frames) = old[agreement.frame - outer];
}

// The flow is at `here`, and the stack does not explain it. It keeps the calls that the coming
// returns confirm. Those above them end as `how`.
static void settle(struct pt_thread *thread, struct pt_events *events, const struct pt_event *here,
		   enum exit_how how)
{
	struct pt_stack *stack = &thread->stack;
	struct pt_agreement agreement;
	uint64_t now_ns = stack->time_ns;

	find_callers(thread, events, here);

	bool agrees = pt_callers_align(&thread->callers, stack->frames.items, stack->frames.count,
				       &agreement);

	// What was cut off while tracing was disabled is not charged with that time.
	if (pt_event_kind(here) == PT_EVENT_ARRIVE)
		stack->time_ns = thread->left_ns;
	pt_stack_pop_to(stack, agrees ? agreement.frame + 1 : 0, how);
	stack->time_ns = now_ns;
	if (thread->is_lost)
		resume_from_before_gap(thread, here);
	resume_callers(thread, agrees ? agreement.caller : thread->callers.frames.count);
	thread->before_gap.count = 0;
	thread->is_lost = false;
}

static void enter(struct pt_thread *thread, const struct pt_block *block, uint64_t return_address,
		  bool is_kernel)
{
	struct pt_frame *caller = pt_stack_top(&thread->stack);

	if (block->routine->sets_jump && caller)
		caller->jump_address = return_address;
	pt_stack_enter(&thread->stack, (struct pt_frame){ .return_address = return_address,
							  .routine = pt_shown_routine(block),
							  .is_kernel = is_kernel });
}

static void call(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);
	const struct pt_block *block = event->block;
	bool is_kernel = pt_is_kernel(event->address);

	// Hand-written code calls its own labels.
	if (!block->is_entry && top && (top->routine == block->routine || !top->routine))
		pt_stack_enter(&thread->stack, (struct pt_frame){ .return_address = event->address,
								  .is_kernel = is_kernel });
	else
		enter(thread, block, event->address, is_kernel);
}

// Takes the top frame's place, unless that only marks an interruption.
static void tail_call(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);
	uint64_t return_address = 0;

	if (top && top->kind == PT_FRAME_CALL)
		return_address = pt_stack_pop(&thread->stack, EXIT_TAIL).return_address;
	enter(thread, event->block, return_address, pt_is_kernel(event->address));
}

// The innermost that the trace shows, among the first few.
static const struct pt_routine *running_routine(const struct pt_stack *stack)
{
	for (size_t i = stack->frames.count; i > 0 && i + 64 > stack->frames.count; i--) {
		const struct pt_frame *frame = &stack->frames.items[i - 1];

		if (frame->routine || frame->kind != PT_FRAME_CALL)
			return frame->routine;
	}
	return NULL;
}

static bool catches(const struct pt_frame *frame, const struct pt_event *event)
{
	uint64_t bias = event->address - event->block->address;

	return frame->routine == event->block->routine &&
	       code_image_landing_pad(frame->routine->image, frame[1].return_address - bias) ==
		       event->block->address;
}

struct landing {
	size_t frame;      // in which the flow goes on, or NO_FRAME
	bool is_by_return; // at the address to which the frame above would return
};

static struct landing find_landing(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *frames = thread->stack.frames.items;
	size_t count = thread->stack.frames.count, lowest = 0, guess = NO_FRAME;

	if (count > DEEP_SEARCH && thread->search_depth && count >= thread->search_depth / 2)
		lowest = count - DEEP_SEARCH;
	for (size_t i = count - 1; i > lowest && frames[i].kind != PT_FRAME_TRAP; i--) {
		const struct pt_frame *frame = &frames[i - 1];

		if (frame->jump_address == event->address || catches(frame, event))
			return (struct landing){ i - 1 };
		if (frames[i].return_address == event->address)
			return (struct landing){ i - 1, true };
		if (guess == NO_FRAME && frame->routine == event->block->routine)
			guess = i - 1;
	}
	thread->search_depth = count > DEEP_SEARCH ? count : 0;
	return (struct landing){ guess };
}

static void land(struct pt_thread *thread, const struct pt_event *event, struct landing landing)
{
	struct pt_stack *stack = &thread->stack;
	const struct pt_routine *running = running_routine(stack);
	size_t depth = landing.frame + 1;

	if (!landing.is_by_return || (running && running->jumps_away)) {
		pt_stack_pop_to(stack, depth, EXIT_UNWOUND);
	} else if (stack->frames.count == depth + 1 || pt_is_kernel(event->address)) {
		while (stack->frames.count > depth && !pt_stack_pop(stack, EXIT_RETURN).routine)
			continue;
		pt_stack_pop_to(stack, depth, EXIT_UNWOUND);
	} else {
		pt_park(&thread->parked, stack, depth);
	}
}

// A coroutine's calls nest inside the call that resumed it.
static void switch_stacks(struct pt_thread *thread, struct pt_events *events,
			  const struct pt_event *event)
{
	uint64_t return_address = pt_stack_pop(&thread->stack, EXIT_RETURN).return_address;
	struct pt_agreement agreement;

	if (pt_unpark(&thread->parked, &thread->stack, event->address, return_address))
		return;
	find_callers(thread, events, event);

	// Its last return is where it switches back, to a frame that is there.
	if (pt_callers_align(&thread->callers, thread->stack.frames.items,
			     thread->stack.frames.count, &agreement) &&
	    agreement.caller > 0)
		thread->callers.frames.count = agreement.caller;
	VECTOR_LAST(&thread->callers.frames)->return_address = return_address;
	resume_callers(thread, thread->callers.frames.count);
}

// By an indirect jump, or by a return that the top frame did not expect.
static void jump(struct pt_thread *thread, struct pt_events *events, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);
	const struct pt_routine *running = running_routine(&thread->stack);
	bool is_return = pt_event_kind(event) == PT_EVENT_RETURN;

	if (event->block->is_entry || !top) {
		tail_call(thread, event);
		return;
	}
	if (!is_return && running == event->block->routine)
		return;

	struct landing landing = find_landing(thread, event);
	bool is_parked = top->kind == PT_FRAME_CALL && !landing.is_by_return &&
			 pt_parked_has(&thread->parked, event->address);

	if (landing.frame != NO_FRAME && !is_parked)
		land(thread, event, landing);
	else if (is_parked || (running && running->switches_stack))
		switch_stacks(thread, events, event);
	else if (is_return || (running && running->jumps_away))
		settle(thread, events, event, is_return ? EXIT_UNFINISHED : EXIT_UNWOUND);
	else
		tail_call(thread, event);
}

static void cross(struct pt_thread *thread, const struct pt_event *event)
{
	if (event->block->is_entry || running_routine(&thread->stack) != event->block->routine)
		tail_call(thread, event);
}

static void take_return(struct pt_thread *thread, struct pt_events *events,
			const struct pt_event *event)
{
	struct pt_stack *stack = &thread->stack;
	const struct pt_frame *top = pt_stack_top(stack);

	if (top && top->kind != PT_FRAME_CALL) {
		enter(thread, event->block, 0, pt_is_kernel(event->address));
		return;
	}
	if (top && top->return_address && top->return_address != event->address) {
		jump(thread, events, event);
		return;
	}
	if (top && pt_stack_pop(stack, EXIT_RETURN).return_address && stack->frames.count)
		return;
	// A signal's handler returns to the code that asks the kernel to end the signal.
	top = pt_stack_top(stack);
	if (!top || (top->kind == PT_FRAME_CALL && top->routine != event->block->routine))
		settle(thread, events, event, EXIT_UNFINISHED);
}

static void interrupt(struct pt_thread *thread, const struct pt_block *handler,
		      enum pt_frame_kind kind, uint64_t resume_address)
{
	bool is_kernel = kind == PT_FRAME_TRAP;

	pt_stack_enter(&thread->stack, (struct pt_frame){ .return_address = resume_address,
							  .kind = kind,
							  .is_kernel = is_kernel });
	enter(thread, handler, 0, is_kernel);
}

// The kernel may step back to restart a system call, or step over a breakpoint.
static bool is_resumed_at(uint64_t resume_address, uint64_t address)
{
	return address - resume_address + SYSCALL_SIZE <= 2 * SYSCALL_SIZE;
}

// A thread comes back from the kernel where it was, in a signal's handler, where a signal had
// interrupted it, or in a new program.
static void return_to_user(struct pt_thread *thread, struct pt_events *events,
			   const struct pt_event *event, uint64_t resume_address)
{
	struct pt_stack *stack = &thread->stack;
	const struct pt_frame *top = pt_stack_top(stack);

	if (thread->has_new_program) {
		pt_stack_pop_to(stack, 0, EXIT_UNFINISHED);
		pt_parked_deinit(&thread->parked);
		thread->has_new_program = false;
		top = NULL;
	}
	if (!top && event->block->is_entry && !thread->is_lost) {
		enter(thread, event->block, 0, false);
	} else if (top && top->kind == PT_FRAME_SIGNAL && event->address != resume_address) {
		// It has ended the signal, and may have been given the next one at once.
		return_to_user(thread, events, event, pt_stack_pop(stack, EXIT_RETURN).return_address);
	} else if (top && event->address != resume_address && event->block->is_entry) {
		interrupt(thread, event->block, PT_FRAME_SIGNAL, resume_address);
	} else if (!top || !is_resumed_at(resume_address, event->address)) {
		if (running_routine(stack) != event->block->routine)
			settle(thread, events, event, EXIT_UNFINISHED);
	}
}

// Returns the address at which the interrupted code goes on, or 0.
static uint64_t end_trap(struct pt_stack *stack, bool ends_all)
{
	enum exit_how how = EXIT_RETURN;
	uint64_t resume_address = 0;

	while (stack->frames.count && pt_stack_top(stack)->is_kernel) {
		struct pt_frame frame = pt_stack_pop(stack, how);

		how = frame.routine ? EXIT_UNWOUND : how;
		if (frame.kind == PT_FRAME_TRAP)
			resume_address = frame.return_address;
		if (frame.kind == PT_FRAME_TRAP && !ends_all)
			break;
	}
	return resume_address;
}

static void return_from_trap(struct pt_thread *thread, struct pt_events *events,
			     const struct pt_event *event)
{
	bool to_user = !pt_is_kernel(event->address);
	uint64_t resume_address = end_trap(&thread->stack, to_user);

	if (!event->block)
		return;
	if (to_user)
		return_to_user(thread, events, event, resume_address);
	else if (!pt_is_kernel(resume_address))
		settle(thread, events, event, EXIT_UNFINISHED);
	else if (resume_address != event->address &&
		 running_routine(&thread->stack) != event->block->routine)
		cross(thread, event);
}

static void arrive(struct pt_thread *thread, struct pt_events *events, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);

	if (!pt_is_kernel(event->address)) {
		end_trap(&thread->stack, true);
		return_to_user(thread, events, event, thread->resume_address);
	} else if (event->block->is_entry && !(top && top->is_kernel)) {
		interrupt(thread, event->block, PT_FRAME_TRAP, thread->resume_address);
	} else if (event->address != thread->resume_address) {
		settle(thread, events, event, EXIT_UNFINISHED);
	}
}

static void take_event(struct pt_thread *thread, struct pt_events *events,
		       const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);

	switch (pt_event_kind(event)) {
	case PT_EVENT_CALL:
		call(thread, event);
		break;
	case PT_EVENT_RETURN:
		take_return(thread, events, event);
		break;
	case PT_EVENT_LAST_RETURN:
		if (top && top->kind == PT_FRAME_CALL)
			pt_stack_pop(&thread->stack, EXIT_RETURN);
		break;
	case PT_EVENT_CROSSING:
		cross(thread, event);
		break;
	case PT_EVENT_JUMP:
		jump(thread, events, event);
		break;
	case PT_EVENT_TRAP:
		interrupt(thread, event->block, PT_FRAME_TRAP, event->address);
		break;
	case PT_EVENT_TRAP_RETURN:
		return_from_trap(thread, events, event);
		break;
	case PT_EVENT_LEAVE:
		thread->left_ns = thread->stack.time_ns;
		thread->resume_address = event->address;
		break;
	case PT_EVENT_ARRIVE:
		arrive(thread, events, event);
		break;
	default:
		settle(thread, events, event, EXIT_UNFINISHED);
		break;
	}
	thread->is_lost = false;
}

bool pt_thread_take(struct pt_thread *thread, struct pt_events *events)
{
	struct pt_stack *stack = &thread->stack;

	while (events->next < events->end && pt_event_kind(events->next) < PT_EVENT_LOST) {
		const struct pt_event *event = events->next;

		if (stack->frames.count > DEPTH_MAX)
			return false;
		events->next = pt_stack_take_plain(stack, event, events->end, events->base_ns);
		if (events->next > event)
			continue;
		stack->time_ns = larger(stack->time_ns, pt_event_time(event) + events->base_ns);
		events->next++;
		take_event(thread, events, event);
	}
	return true;
}
