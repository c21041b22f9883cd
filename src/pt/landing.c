#include "pt/landing.h"

#include "pt/recovery.h"

enum {
	DEEP_SEARCH = 1 << 10,
	RIVALS_MAX = 64,
};

static bool catches(const struct pt_frame *frame, const struct pt_event *event)
{
	uint64_t bias = event->address - event->block->address;

	return pt_may_run(frame->routine, event->block) &&
	       code_image_landing_pad(frame->routine->image, frame[1].return_address - bias) ==
		       event->block->address;
}

// Of the frame below the one at `depth`.
static enum pt_landing_kind judge(const struct pt_frame *frames, size_t depth,
				  const struct pt_event *event)
{
	if (frames[depth].return_address == event->address)
		return PT_LANDING_RETURN;
	if (!depth)
		return PT_LANDING_NONE;

	const struct pt_frame *frame = &frames[depth - 1];

	if (frame->jump_address == event->address || catches(frame, event))
		return PT_LANDING_SURE;
	return frame->routine == event->block->routine ? PT_LANDING_GUESS : PT_LANDING_NONE;
}

static struct pt_landing find_innermost(struct pt_thread *thread, const struct pt_event *event)
{
	const struct pt_frame *frames = thread->stack.frames.items;
	size_t count = thread->stack.frames.count, lowest = 0;
	struct pt_landing guess = { PT_LANDING_NONE };

	if (count > DEEP_SEARCH && thread->search_depth && count >= thread->search_depth / 2)
		lowest = count - DEEP_SEARCH;
	for (size_t depth = count; depth-- > lowest && frames[depth].kind != PT_FRAME_TRAP;) {
		struct pt_landing landing = { judge(frames, depth, event), depth };

		if (landing.kind > PT_LANDING_GUESS)
			return landing;
		if (!guess.kind)
			guess = landing;
	}
	thread->search_depth = count > DEEP_SEARCH ? count : 0;
	return guess;
}

// An exception stops at the innermost frame that wants it, but longjmp may pass any number.
static bool is_rival(const struct pt_frame *frame, const struct pt_event *event,
		     enum pt_landing_kind kind)
{
	return kind == PT_LANDING_SURE ? frame->jump_address == event->address
				       : frame->routine == event->block->routine;
}

// Under recursion, the returns that follow tell which call it is, if they come soon enough.
static size_t choose(struct pt_thread *thread, const struct pt_event *event,
		     struct pt_landing innermost)
{
	struct pt_frames frames = pt_stack_frames(&thread->stack);
	size_t first = innermost.depth - 1, rivals = 0;

	for (size_t i = first; i-- > 0 && first - i < DEEP_SEARCH && rivals < RIVALS_MAX;) {
		if (!is_rival(&frames.first[i], event, innermost.kind))
			continue;
		if (!rivals++) {
			pt_look_ahead(thread, event);
			if (pt_callers_agree(&thread->callers, frames,
					     (struct pt_agreement){ 0, first }))
				break;
		}
		if (pt_callers_agree(&thread->callers, frames, (struct pt_agreement){ 0, i }))
			return i + 1;
	}
	return innermost.depth;
}

struct pt_landing pt_find_landing(struct pt_thread *thread, const struct pt_event *event)
{
	struct pt_landing landing = find_innermost(thread, event);

	if (landing.kind == PT_LANDING_GUESS || landing.kind == PT_LANDING_SURE)
		landing.depth = choose(thread, event, landing);
	return landing;
}
