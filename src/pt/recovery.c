#include "pt/recovery.h"

#include "base/numbers.h"

enum {
	GAPS_MAX = 100000, // readers hold them all in memory
	CAUSES_MAX = 16,
};

static bool has_told(const struct pt_thread *thread, const char *reason)
{
	VECTOR_FOR_EACH(cause, &thread->causes)
		if (*cause == reason)
			return true;
	return false;
}

void pt_tell_gap(struct pt_thread *thread, const char *reason)
{
	struct pt_commons *commons = thread->commons;

	if (has_told(thread, reason))
		return;
	if (thread->causes.count < CAUSES_MAX)
		VECTOR_PUSH(&thread->causes, reason);
	if (++commons->gaps > GAPS_MAX) {
		commons->unlisted_gaps++;
		return;
	}
	// Readers put a gap after all calls of the same time, and the clock may stand still.
	commons->sideband->add_gap(commons->sideband->context, thread->number,
				   thread->stack.time_ns++, reason);
}

void pt_lose_thread(struct pt_thread *thread, const char *reason)
{
	if (!thread->is_lost)
		pt_old_calls_begin_gap(&thread->old, &thread->stack);
	pt_stack_pop_to(&thread->stack, 0, EXIT_UNFINISHED);
	pt_parked_deinit(&thread->parked);
	thread->resume_address = 0;
	thread->is_lost = true;
	thread->is_away = thread->has_coroutines = false;
	if (reason)
		pt_tell_gap(thread, reason);
}

void pt_miss_thread(struct pt_thread *thread)
{
	uint64_t now_ns = thread->stack.time_ns;

	if (thread->is_away)
		thread->stack.time_ns = thread->left_ns;
	pt_lose_thread(thread, thread->events->loss
				       ?: "the thread went on at an unexpected place, so PT data "
					  "or a switch is missing");
	thread->stack.time_ns = larger(thread->stack.time_ns, now_ns);
}

void pt_end_gap(struct pt_thread *thread)
{
	thread->causes.count = 0;
	if (thread->is_lost)
		pt_old_calls_end_gap(&thread->old, thread->stack.time_ns);
	thread->is_lost = false;
}

void pt_look_ahead(struct pt_thread *thread, const struct pt_event *here)
{
	pt_callers_find(&thread->callers, thread->events, here);
}

static void resume_callers(struct pt_thread *thread, const struct pt_event *here, size_t count)
{
	bool is_call = pt_event_kind(here) == PT_EVENT_FOUND_CALL;

	pt_end_gap(thread);
	// A call that has just begun is none of the old ones.
	if (!thread->stack.frames.count && count > is_call)
		pt_old_calls_resume(&thread->old, &thread->stack, &thread->callers);
	while (count--) {
		struct pt_frame frame = thread->callers.frames.items[count];

		if (!count && is_call)
			pt_stack_enter(&thread->stack, frame);
		else
			pt_stack_resume(&thread->stack, frame, 0);
	}
}

void pt_settle(struct pt_thread *thread, const struct pt_event *here, enum exit_how how)
{
	struct pt_stack *stack = &thread->stack;
	struct pt_agreement agreement;
	uint64_t now_ns = stack->time_ns;

	pt_look_ahead(thread, here);

	bool agrees = pt_callers_align(&thread->callers, pt_stack_frames(stack), &agreement);

	// What was cut off while the thread was away is not charged with that time.
	if (thread->is_away)
		stack->time_ns = thread->left_ns;
	pt_stack_pop_to(stack, agrees ? agreement.frame + 1 : 0, how);
	stack->time_ns = now_ns;
	resume_callers(thread, here, agrees ? agreement.caller : thread->callers.frames.count);
}

void pt_reveal(struct pt_thread *thread, const struct pt_event *here)
{
	const struct pt_frame *top = pt_stack_top(&thread->stack);

	pt_look_ahead(thread, here);
	if (top)
		pt_callers_cut(&thread->callers, top);
	resume_callers(thread, here, thread->callers.frames.count);
}

void pt_find(struct pt_thread *thread, const struct pt_event *here)
{
	if (thread->stack.frames.count)
		pt_miss_thread(thread);
	thread->has_new_program = false;
	pt_reveal(thread, here);
}
