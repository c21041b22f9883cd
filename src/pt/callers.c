#include "pt/callers.h"

#include "base/numbers.h"

enum {
	// Of frames compared. Recursion could otherwise make it cubic.
	ALIGNMENT_WORK_MAX = 1 << 14
};

void pt_callers_deinit(struct pt_callers *callers)
{
	VECTOR_DEINIT(&callers->frames);
	VECTOR_DEINIT(&callers->pending);
}

static void add_caller(struct pt_callers *callers, const struct pt_event *event)
{
	VECTOR_PUSH(&callers->frames,
		    (struct pt_frame){ .routine = pt_shown_routine(event->block),
				       .is_kernel = pt_is_kernel(event->address) });
}

static bool take_return(struct pt_callers *callers, const struct pt_event *event)
{
	if (callers->pending.count)
		return callers->pending.items[--callers->pending.count] == event->address;
	// No call ends where a function begins, so it is a signal's return or a new stack's start.
	if (!event->block || (pt_event_kind(event) == PT_EVENT_RETURN && event->block->is_entry))
		return false;
	if (pt_event_kind(event) == PT_EVENT_RETURN)
		VECTOR_LAST(&callers->frames)->return_address = event->address;
	else
		VECTOR_PUSH(&callers->frames, (struct pt_frame){ .return_address = event->address,
								 .kind = PT_FRAME_TRAP,
								 .is_kernel = true });
	add_caller(callers, event);
	return true;
}

// Returns false where the events no longer nest plainly.
static bool take(struct pt_callers *callers, const struct pt_event *event, int32_t tid)
{
	switch (pt_event_kind(event)) {
	case PT_EVENT_CALL:
	case PT_EVENT_TRAP:
	case PT_EVENT_LEAVE:
		VECTOR_PUSH(&callers->pending, event->address);
		return true;
	case PT_EVENT_ARRIVE:
		return callers->pending.count && take_return(callers, event);
	case PT_EVENT_RETURN:
	case PT_EVENT_TRAP_RETURN:
		return take_return(callers, event);
	case PT_EVENT_CROSSING:
		return true;
	case PT_EVENT_JUMP:
		return event->block->is_entry;
	case PT_EVENT_TASK:
		return event->task.tid == tid;
	default:
		return false;
	}
}

void pt_callers_find(struct pt_callers *callers, const struct pt_event *here,
		     const struct pt_event *end, int32_t tid)
{
	callers->frames.count = callers->pending.count = 0;
	add_caller(callers, here);
	for (callers->stop = here + 1; callers->stop < end; callers->stop++)
		if (!take(callers, callers->stop, tid))
			break;
}

static bool may_be_same(const struct pt_frame *a, const struct pt_frame *b)
{
	return a->routine == b->routine && a->kind == b->kind &&
	       (!a->return_address || !b->return_address || a->return_address == b->return_address);
}

static bool agrees(const struct pt_callers *callers, const struct pt_frame *frames,
		   struct pt_agreement *agreement, size_t *work)
{
	size_t shared = smaller(callers->frames.count - agreement->caller, agreement->frame + 1);

	agreement->has_address = false;
	for (size_t i = 0; i < shared; i++) {
		const struct pt_frame *caller = &callers->frames.items[agreement->caller + i];
		const struct pt_frame *frame = &frames[agreement->frame - i];

		++*work;
		if (!may_be_same(caller, frame))
			return false;
		agreement->has_address |= caller->return_address && frame->return_address;
	}
	return frames[agreement->frame].routine || agreement->has_address;
}

bool pt_callers_align(const struct pt_callers *callers, const struct pt_frame *frames, size_t count,
		      struct pt_agreement *agreement)
{
	size_t work = 0;

	for (size_t caller = 0; caller < callers->frames.count && count; caller++) {
		for (size_t frame = count; frame-- > 0;) {
			*agreement = (struct pt_agreement){ caller, frame };
			if (agrees(callers, frames, agreement, &work))
				return true;
			if (work > ALIGNMENT_WORK_MAX)
				return false;
		}
	}
	return false;
}
