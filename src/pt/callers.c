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
	callers->is_in_retpoline = event->block->kind == PT_BLOCK_BARE_CALL ||
				   event->block->kind == PT_BLOCK_RETURN_JUMP;
	VECTOR_PUSH(&callers->frames,
		    (struct pt_frame){ .routine = pt_shown_routine(event->block),
				       .is_kernel = pt_is_kernel(event->address) });
}

// No call ends where a function begins, so that is the start of a handler, a stack or a program.
static bool leads_to_caller(const struct pt_callers *callers, const struct pt_event *event)
{
	const struct pt_routine *left = VECTOR_LAST(&callers->frames)->routine;

	return event->block && !event->block->is_entry &&
	       event->block->kind != PT_BLOCK_SIGNAL_RETURN &&
	       !(left && (left->jumps_away || left->switches_stack));
}

static bool take_return(struct pt_callers *callers, const struct pt_event *event)
{
	if (callers->pending.count)
		return callers->pending.items[--callers->pending.count] == event->address;
	if (!leads_to_caller(callers, event))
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

// A task that has run elsewhere meanwhile may come back to the same place with other callers.
static bool take_task(struct pt_callers *callers, const struct pt_events *events,
		      const struct pt_event *event)
{
	if (!pt_is_same_task(event->task, events->task))
		return false;
	if (!callers->horizon_ns)
		callers->horizon_ns = larger(events->horizon(events->context, events->task), 1);
	return pt_event_time(event) + events->base_ns < callers->horizon_ns;
}

// A retpoline inside a function calls a label, and so has a frame that is not the function's.
static bool take_jump(struct pt_callers *callers, const struct pt_event *event)
{
	if (callers->is_in_retpoline && !callers->pending.count && event->block->is_entry)
		VECTOR_LAST(&callers->frames)->routine = NULL;
	return event->block->is_entry;
}

// Returns false where the events no longer nest plainly.
static bool take(struct pt_callers *callers, const struct pt_events *events,
		 const struct pt_event *event)
{
	switch (pt_event_kind(event)) {
	case PT_EVENT_CALL:
		callers->is_in_retpoline &= callers->pending.count > 0;
		__attribute__((fallthrough));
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
		return take_jump(callers, event);
	case PT_EVENT_TASK:
		return take_task(callers, events, event);
	default:
		return false;
	}
}

// A stretch is searched once, so that the time stays linear.
void pt_callers_find(struct pt_callers *callers, struct pt_events *events,
		     const struct pt_event *here)
{
	const struct pt_event *next = here + 1;

	callers->frames.count = callers->pending.count = callers->horizon_ns = 0;
	add_caller(callers, here);
	if (here->block->kind == PT_BLOCK_SIGNAL_RETURN)
		callers->frames.items[0].routine = NULL;
	if (next >= events->searched) {
		while (next < events->end && take(callers, events, next))
			next++;
		events->searched = next;
	}
	callers->until_ns = pt_event_time(next - 1) + events->base_ns;
}

void pt_callers_cut(struct pt_callers *callers, const struct pt_frame *base)
{
	for (size_t i = 0; i < callers->frames.count; i++) {
		struct pt_frame *frame = &callers->frames.items[i];

		if (frame->kind == PT_FRAME_TRAP && base->kind == PT_FRAME_TRAP) {
			callers->frames.count = i;
		} else if (frame->return_address == base->return_address) {
			callers->frames.count = i + 1;
			frame->return_address = 0;
		}
	}
}

// A caller that is in a stub or a nameless part may be any function.
static bool may_be_same(const struct pt_frame *a, const struct pt_frame *b)
{
	return (!a->routine || a->routine == b->routine) && a->kind == b->kind &&
	       (!a->return_address || !b->return_address || a->return_address == b->return_address);
}

static const struct pt_frame *frame_at(struct pt_frames frames, size_t index)
{
	return (const struct pt_frame *)((const char *)frames.first + index * frames.stride);
}

static bool agrees(const struct pt_callers *callers, struct pt_frames frames,
		   struct pt_agreement agreement, size_t *work)
{
	size_t shared = smaller(callers->frames.count - agreement.caller, agreement.frame + 1);
	bool has_proof = false;

	for (size_t i = 0; i < shared; i++) {
		const struct pt_frame *caller = &callers->frames.items[agreement.caller + i];
		const struct pt_frame *frame = frame_at(frames, agreement.frame - i);

		++*work;
		if (!may_be_same(caller, frame))
			return false;
		has_proof |= caller->routine || (caller->return_address && frame->return_address);
	}
	return has_proof;
}

bool pt_callers_agree(const struct pt_callers *callers, struct pt_frames frames,
		      struct pt_agreement agreement)
{
	return agrees(callers, frames, agreement, &(size_t){ 0 });
}

bool pt_callers_align(const struct pt_callers *callers, struct pt_frames frames,
		      struct pt_agreement *agreement)
{
	size_t work = 0;

	for (size_t caller = 0; caller < callers->frames.count && frames.count; caller++) {
		for (size_t frame = frames.count; frame-- > 0;) {
			*agreement = (struct pt_agreement){ caller, frame };
			if (agrees(callers, frames, *agreement, &work))
				return true;
			if (work > ALIGNMENT_WORK_MAX)
				return false;
		}
	}
	return false;
}
