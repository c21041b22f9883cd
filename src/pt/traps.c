#include "pt/traps.h"

#include "pt/jumps.h"
#include "pt/recovery.h"

static void interrupt(struct pt_thread *thread, const struct pt_block *handler,
		      enum pt_frame_kind kind, uint64_t resume_address)
{
	bool is_kernel = kind == PT_FRAME_TRAP;

	pt_stack_enter(&thread->stack, (struct pt_frame){ .return_address = resume_address,
							  .kind = kind,
							  .is_kernel = is_kernel });
	pt_enter(thread, handler, 0, is_kernel);
}

// Where a thread that goes away should go on, or 0. If that ends a signal, its frame goes.
// A call from code that is not traced, past a filter, looks like a signal too.
static uint64_t depart(struct pt_stack *stack, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(stack);

	if (event->address > PT_WHERE_SIGNALLED || !top || top->kind != PT_FRAME_SIGNAL)
		return event->address;
	return pt_stack_pop(stack, EXIT_RETURN).return_address;
}

void pt_take_trap(struct pt_thread *thread, const struct pt_event *event)
{
	interrupt(thread, event->block, PT_FRAME_TRAP, depart(&thread->stack, event));
}

void pt_take_departure(struct pt_thread *thread, const struct pt_event *event)
{
	thread->left_ns = thread->stack.time_ns;
	thread->resume_address = depart(&thread->stack, event);
}

static void end_program(struct pt_thread *thread)
{
	pt_stack_pop_to(&thread->stack, 0, EXIT_UNFINISHED);
	pt_parked_deinit(&thread->parked);
	pt_old_calls_forget(&thread->old);
	thread->has_new_program = thread->has_coroutines = false;
}

// A thread comes back from the kernel where it was, in a signal's handler, or in a new program.
static void return_to_user(struct pt_thread *thread, const struct pt_event *event,
			   uint64_t resume_address)
{
	struct pt_stack *stack = &thread->stack;

	if (thread->has_new_program)
		end_program(thread);
	if (resume_address == PT_WHERE_SIGNALLED) {
		pt_settle(thread, event, EXIT_UNFINISHED);
	} else if (!stack->frames.count) {
		if (event->block->is_entry && !thread->is_lost && event->address != resume_address)
			pt_enter(thread, event->block, 0, false);
		else
			pt_reveal(thread, event);
	} else if (event->block->is_entry && event->address != resume_address) {
		interrupt(thread, event->block, PT_FRAME_SIGNAL, resume_address);
	} else if (!pt_goes_on_at(resume_address, event->address) &&
		   !pt_may_run(pt_running_routine(stack), event->block)) {
		if (resume_address)
			pt_miss_thread(thread);
		pt_settle(thread, event, EXIT_UNFINISHED);
	}
}

// Returns the address at which the interrupted code goes on, or 0.
static uint64_t end_trap(struct pt_stack *stack, bool ends_all, enum exit_how how)
{
	uint64_t resume_address = 0;

	while (stack->frames.count && pt_stack_top(stack)->is_kernel) {
		struct pt_frame frame = pt_stack_pop(stack, how);

		if (frame.routine && how == EXIT_RETURN)
			how = EXIT_UNWOUND;
		if (frame.kind == PT_FRAME_TRAP)
			resume_address = frame.return_address;
		if (frame.kind == PT_FRAME_TRAP && !ends_all)
			break;
	}
	return resume_address;
}

// Whether the stack can tell what follows a trap. If that came before a gap, a call which seems to
// begin may have been counted already.
static bool is_expected(const struct pt_thread *thread, uint64_t resume_address, bool to_user)
{
	if (to_user)
		return resume_address || !thread->old.calls.count || thread->has_new_program;
	return pt_is_kernel(resume_address) && thread->stack.frames.count;
}

void pt_take_trap_return(struct pt_thread *thread, const struct pt_event *event)
{
	bool to_user = !pt_is_kernel(event->address);
	uint64_t resume_address = end_trap(&thread->stack, to_user, EXIT_RETURN);

	if (!event->block)
		return;
	if (!is_expected(thread, resume_address, to_user))
		pt_settle(thread, event, EXIT_UNFINISHED);
	else if (to_user)
		return_to_user(thread, event, resume_address);
	else if (resume_address != event->address)
		pt_take_crossing(thread, event);
}

void pt_take_arrival(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);

	if (!pt_is_kernel(event->address))
		return_to_user(thread, event,
			       end_trap(&thread->stack, true, EXIT_UNFINISHED)
				       ?: thread->resume_address);
	else if (event->block->is_entry && !thread->is_lost && !(top && top->is_kernel))
		interrupt(thread, event->block, PT_FRAME_TRAP, thread->resume_address);
	else if (event->address != thread->resume_address || !top)
		pt_settle(thread, event, EXIT_UNFINISHED);
}
