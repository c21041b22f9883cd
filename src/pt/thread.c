#include "pt/thread.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "pt/jumps.h"
#include "pt/recovery.h"
#include "pt/traps.h"

enum {
	// All threads share the first, so that memory is bounded, but each may have the second.
	DEPTH_MAX = 1 << 20,
	OWN_DEPTH = 1 << 12,
};

void pt_thread_deinit(struct pt_thread *thread)
{
	pt_stack_deinit(&thread->stack);
	VECTOR_DEINIT(&thread->causes);
	VECTOR_DEINIT(&thread->old.calls);
	pt_parked_deinit(&thread->parked);
	pt_callers_deinit(&thread->callers);
}

static void take_event(struct pt_thread *thread, const struct pt_event *event)
{
	switch (pt_event_kind(event)) {
	case PT_EVENT_CALL:
		pt_take_call(thread, event);
		break;
	case PT_EVENT_RETURN:
	case PT_EVENT_LAST_RETURN:
		pt_take_return(thread, event);
		break;
	case PT_EVENT_CROSSING:
		pt_take_crossing(thread, event);
		break;
	case PT_EVENT_JUMP:
		pt_take_jump(thread, event);
		break;
	case PT_EVENT_ABORT:
		if (!pt_may_run(pt_running_routine(&thread->stack), event->block))
			pt_settle(thread, event, EXIT_UNWOUND);
		break;
	case PT_EVENT_TRAP:
		pt_take_trap(thread, event);
		break;
	case PT_EVENT_LEAVE:
		pt_take_departure(thread, event);
		break;
	case PT_EVENT_TRAP_RETURN:
		pt_take_trap_return(thread, event);
		break;
	case PT_EVENT_ARRIVE:
		pt_take_arrival(thread, event);
		break;
	default:
		pt_find(thread, event);
		break;
	}
	thread->is_away = pt_event_kind(event) == PT_EVENT_LEAVE;
	pt_end_gap(thread);
}

static void take_loss(struct pt_thread *thread, const struct pt_event *event)
{
	thread->events->loss = event->reason;
	if (thread->is_away && pt_is_kernel(event->address))
		pt_tell_gap(thread, event->reason);
	else
		pt_lose_thread(thread, event->reason);
}

#define SHRINK(vector)                                                                             \
	((vector)->capacity = (vector)->count + OWN_DEPTH,                                         \
	 (vector)->items =                                                                         \
		 xreallocarray((vector)->items, (vector)->capacity, sizeof(*(vector)->items)))

static void account_for_stack(struct pt_thread *thread)
{
	struct pt_stack *stack = &thread->stack;

	if (stack->frames.capacity / 4 > stack->frames.count + OWN_DEPTH) {
		SHRINK(&stack->frames);
		SHRINK(&stack->shown);
	}
	thread->commons->frames += stack->frames.count - thread->counted_frames;
	thread->counted_frames = stack->frames.count;
}

void pt_thread_take(struct pt_thread *thread, struct pt_events *events)
{
	struct pt_stack *stack = &thread->stack;
	size_t others =
		smaller(thread->commons->frames - thread->counted_frames, DEPTH_MAX - OWN_DEPTH);

	thread->events = events;
	while (events->next < events->end && pt_event_kind(events->next) < PT_EVENT_TASK) {
		const struct pt_event *event = events->next;

		if (stack->frames.count > DEPTH_MAX - others)
			pt_lose_thread(thread, "more than 1,048,576 calls were open at once");
		events->next = pt_stack_take_plain(stack, event, events->end, events->base_ns);
		if (events->next > event)
			continue;
		stack->time_ns = larger(stack->time_ns, pt_event_time(event) + events->base_ns);
		events->next++;
		if (pt_event_kind(event) == PT_EVENT_LOST) {
			take_loss(thread, event);
		} else {
			take_event(thread, event);
			events->loss = NULL;
		}
	}
	thread->events = NULL;
	account_for_stack(thread);
}
