#include "pt/old_calls.h"

#include "base/numbers.h"

enum {
	CALLS_MAX = 1024,
	GAP_NS_MIN = 1000, // a gap may lie between two ticks of the clock
	BRIEF_GAPS = 4,
	LASTING_GAPS = 64,
};

// How many of the resumed ones are still on the stack.
static size_t count_survivors(const struct pt_old_calls *old, const struct pt_stack *stack)
{
	const struct open_call *shown = stack->shown.items;
	size_t count = smaller(old->count, stack->frames.count);

	for (size_t i = 0; i < count; i++) {
		const struct pt_routine *routine = stack->frames.items[i].routine;

		if (routine != old->calls.items[old->first + i].frame.routine ||
		    (routine && (shown->has_start || shown->start_ns != old->resumed_ns)))
			return i;
		shown += routine != NULL;
	}
	return count;
}

// Whether the calls from `index` to `end` may well have ended in a gap, when one beneath them has
// been seen for `seen_ns` since. If not, that one is more likely a new call of the same function.
static bool may_have_ended(const struct pt_old_calls *old, size_t index, size_t end,
			   uint64_t seen_ns)
{
	if (index == end || old->calls.items[index].is_bottom)
		return true;

	const struct pt_old_call *call = &old->calls.items[index];

	return call->age_ns <= larger(seen_ns, BRIEF_GAPS * call->doubt_ns);
}

// The index of its innermost call below `end`, or `end`.
static size_t find_routine(const struct pt_old_calls *old, size_t end,
			   const struct pt_routine *routine)
{
	for (size_t i = end; routine && i-- > 0;)
		if (old->calls.items[i].frame.routine == routine)
			return i;
	return end;
}

// Returns where the stack's outermost call goes. `known` is how many are there already.
static size_t place_stack(const struct pt_old_calls *old, const struct pt_stack *stack,
			  size_t *known)
{
	*known = count_survivors(old, stack);
	if (*known)
		return old->first;

	size_t end = old->count ? old->first : old->calls.count;
	size_t first = find_routine(old, end, stack->frames.items[0].routine);

	*known = first < end && !stack->shown.items[0].has_start &&
		 may_have_ended(old, first + 1, end, stack->time_ns - old->found_ns);
	if (*known)
		return first;
	return end < CALLS_MAX / 2 ? end : 0;
}

void pt_old_calls_begin_gap(struct pt_old_calls *old, const struct pt_stack *stack)
{
	old->lost_ns = stack->time_ns;
	if (!stack->frames.count)
		return;

	const struct open_call *shown = stack->shown.items;
	size_t known, first = place_stack(old, stack, &known);
	size_t count = smaller(stack->frames.count, CALLS_MAX - first);
	uint64_t age_ns = 0;

	VECTOR_RESERVE(&old->calls, first + count);
	old->calls.count = first + count;
	old->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct pt_old_call *call = &old->calls.items[first + i];
		const struct pt_frame *frame = &stack->frames.items[i];

		if (frame->routine)
			age_ns = stack->time_ns - shown++->start_ns;
		if (i < known)
			call->age_ns += age_ns;
		if (i > 0 || !known)
			*call = (struct pt_old_call){ *frame, i < known ? call->age_ns : age_ns, 0,
						      i == 0 };
	}
}

void pt_old_calls_end_gap(struct pt_old_calls *old, uint64_t time_ns)
{
	uint64_t gap_ns = larger(time_ns - old->lost_ns, GAP_NS_MIN);

	old->found_ns = time_ns;
	for (size_t i = old->calls.count; i-- > 0 && old->calls.items[i].doubt_ns < gap_ns;)
		old->calls.items[i].doubt_ns = gap_ns;
}

// Then a gap may have changed the depth unnoticed.
static bool is_recursive(const struct pt_old_calls *old, size_t index)
{
	const struct pt_old_call *call = &old->calls.items[index];

	return !call->is_bottom && call->frame.routine == call[-1].frame.routine;
}

// The index of the outermost caller, or SIZE_MAX.
static size_t find_outermost(const struct pt_old_calls *old, const struct pt_callers *callers,
			     uint64_t until_ns)
{
	struct pt_frames frames = { &old->calls.items->frame, old->calls.count,
				    sizeof(struct pt_old_call) };
	struct pt_agreement agreement;

	if (!pt_callers_align(callers, frames, &agreement) ||
	    !may_have_ended(old, agreement.frame + 1, old->calls.count, until_ns - old->found_ns))
		return SIZE_MAX;

	size_t outer = callers->frames.count - 1 - agreement.caller;

	if (agreement.frame < outer || is_recursive(old, agreement.frame - outer))
		return SIZE_MAX;
	return agreement.frame - outer;
}

static bool vouches_for_caller(const struct pt_old_calls *old, const struct pt_old_call *call,
			       uint64_t until_ns)
{
	return !call->is_bottom &&
	       (call->age_ns + until_ns - old->found_ns) / LASTING_GAPS >= call->doubt_ns;
}

void pt_old_calls_resume(struct pt_old_calls *old, struct pt_stack *stack,
			 struct pt_callers *callers)
{
	// Any that were resumed before have ended.
	if (old->count)
		old->calls.count = old->first;
	old->count = 0;

	uint64_t until_ns = larger(callers->until_ns, stack->time_ns);
	size_t last = old->calls.count ? find_outermost(old, callers, until_ns) : SIZE_MAX;
	size_t first = last;

	if (last == SIZE_MAX)
		return;
	while (vouches_for_caller(old, &old->calls.items[first], until_ns))
		first--;
	for (size_t i = first; i < last; i++) {
		struct pt_frame frame = old->calls.items[i].frame;

		frame.return_address = i > first ? frame.return_address : 0;
		pt_stack_resume(stack, frame, 0);
	}
	if (first < last)
		*VECTOR_LAST(&callers->frames) = old->calls.items[last].frame;
	old->first = first;
	old->count = last - first + 1;
	old->resumed_ns = stack->time_ns;
}
