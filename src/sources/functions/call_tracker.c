#include "sources/functions/call_tracker.h"

#include "base/numbers.h"

// Abandoned frames this far beneath the rest of a guessed stack were on another one.
enum {
	SPLIT_DISTANCE = 4 << 10,
};

static size_t view_depth(void *context)
{
	return ((struct call_tracker *)context)->frames.count - 1;
}

static uint32_t site_of(const struct frame *frame)
{
	return site_function_of(frame->return_word);
}

static bool is_cut(const struct call_tracker *tracker, const struct frame *frame)
{
	return !site_is_on(tracker->sites, site_of(frame));
}

static uint32_t function_of(const struct call_tracker *tracker, const struct frame *frame)
{
	return tracker->sites->functions[site_of(frame)];
}

static struct open_call view_call_at(void *context, size_t level)
{
	const struct call_tracker *tracker = context;
	const struct frame *frame = &tracker->frames.items[level + 1];

	return (struct open_call){ function_of(tracker, frame), frame->start_ns,
				   frame->earlier_ns };
}

static struct frame *innermost(const struct call_tracker *tracker)
{
	return VECTOR_LAST(&tracker->frames);
}

static struct stack_place current_place(const struct call_tracker *tracker)
{
	if (tracker->signal_base)
		return (struct stack_place){ STACK_SIGNAL };
	return (struct stack_place){ tracker->side ? STACK_SIDE : STACK_OWN, tracker->side };
}

static struct stack_place locate(const struct call_tracker *tracker, uint64_t sp)
{
	return stack_layout_locate(&tracker->layout, sp, current_place(tracker),
				   innermost(tracker)->sp);
}

static void update_floor(struct call_tracker *tracker)
{
	tracker->floor = stack_layout_floor(&tracker->layout, current_place(tracker),
					    innermost(tracker)->sp);
}

static uint64_t not_before_last(const struct call_tracker *tracker, uint64_t time_ns)
{
	uint64_t last = call_encoder_time(tracker->encoder);

	return time_ns > last ? time_ns : last;
}

void call_tracker_init(struct call_tracker *tracker, struct trace_writer *writer, uint32_t thread,
		       const struct site_numbers *sites, struct side_stacks *sides)
{
	const struct call_stack_view view = { tracker, view_depth, view_call_at };

	*tracker = (struct call_tracker){ .sites = sites, .layout.sides = sides };
	VECTOR_PUSH(&tracker->frames, (struct frame){ .boundary = true });
	tracker->encoder = call_encoder_create(writer, thread, view);
}

void call_tracker_deinit(struct call_tracker *tracker)
{
	call_encoder_destroy(tracker->encoder);
	VECTOR_DEINIT(&tracker->frames);
	VECTOR_DEINIT(&tracker->side_stalls);
	VECTOR_DEINIT(&tracker->inner_stacks);
}

void call_tracker_set_stack(struct call_tracker *tracker, struct stack_range own)
{
	tracker->layout.own = own;
	tracker->layout.signal = (struct stack_range){ 0 };
	tracker->frames.items[0].sp = own.high;
	update_floor(tracker);
}

static void forget_stacks_in(struct call_tracker *tracker, struct stack_range range,
			     uint64_t time_ns);

static void end_inner_stacks(struct call_tracker *tracker, uint64_t time_ns)
{
	for (size_t i = tracker->inner_stacks.count; i-- > 0;) {
		struct inner_stack inner = tracker->inner_stacks.items[i];

		if (inner.owner_depth < tracker->frames.count)
			continue;
		tracker->inner_stacks.items[i] = *VECTOR_LAST(&tracker->inner_stacks);
		tracker->inner_stacks.count--;
		if (tracker->layout.signal.low == inner.range.low)
			tracker->layout.signal = (struct stack_range){ 0 };
		forget_stacks_in(tracker, inner.range, time_ns);
	}
}

static void leave_side(struct call_tracker *tracker)
{
	struct side_stack *side = tracker->side;

	tracker->side = NULL;
	side->running_on = NULL;
	if (side->guessed && !side->suspended.count)
		side_stacks_remove(tracker->layout.sides, side);
}

static void check_trigger(struct call_tracker *tracker, const struct frame *frame, uint64_t time_ns)
{
	uint64_t duration_ns = frame->earlier_ns + time_ns - frame->start_ns;

	for (size_t i = 0; i < RECENT_STALLS; i++)
		if (tracker->recent_stalls[i].start_ns >= frame->start_ns)
			duration_ns -= smaller(duration_ns, tracker->recent_stalls[i].duration_ns);
	if (duration_ns >
	    larger(tracker->sites->states[site_of(frame)].trigger_ns, tracker->slowest.duration_ns))
		tracker->slowest = (struct slow_call){ site_of(frame), time_ns, duration_ns };
}

static void end_innermost(struct call_tracker *tracker, uint64_t time_ns, enum exit_how how)
{
	const struct frame *frame = innermost(tracker);

	if (how == EXIT_UNWOUND && is_cut(tracker, frame))
		how = EXIT_UNFINISHED;
	call_encoder_exit(tracker->encoder, time_ns, how);
	if (how == EXIT_SWITCHED || how == EXIT_UNFINISHED)
		return;
	if (tracker->sites->states[site_of(frame)].has_trigger)
		check_trigger(tracker, frame, time_ns);
	if (tracker->sites->tally)
		call_tally_add_slow(tracker->sites->tally, function_of(tracker, frame),
				    time_ns - frame->start_ns);
}

static void pop_to(struct call_tracker *tracker, size_t depth, uint64_t time_ns, enum exit_how how)
{
	for (; tracker->frames.count > depth; tracker->frames.count--)
		end_innermost(tracker, time_ns, how);
	if (tracker->signal_base >= depth)
		tracker->signal_base = 0;
	if (tracker->side && tracker->side_base >= depth)
		leave_side(tracker);
}

static void pop_cut(struct call_tracker *tracker, uint64_t time_ns)
{
	while (tracker->frames.count > 1 && is_cut(tracker, innermost(tracker)))
		pop_to(tracker, tracker->frames.count - 1, time_ns, EXIT_UNFINISHED);
}

static void guard_cut(struct call_tracker *tracker, size_t from)
{
	for (size_t i = from + 1; i < tracker->frames.count; i++)
		if (is_cut(tracker, &tracker->frames.items[i - 1]))
			tracker->frames.items[i].boundary = true;
}

// Moves the frames from `depth` up to `side`.
static void suspend_into(struct call_tracker *tracker, struct side_stack *side, size_t depth,
			 uint64_t time_ns)
{
	time_ns = not_before_last(tracker, time_ns);
	if (tracker->signal_base)
		pop_to(tracker, tracker->signal_base, time_ns, EXIT_UNWOUND);
	for (size_t i = depth; i < tracker->frames.count; i++) {
		struct frame *frame = VECTOR_PUSH(&side->suspended, tracker->frames.items[i]);

		frame->earlier_ns += time_ns - frame->start_ns;
		VECTOR_FOR_EACH(stall, &tracker->side_stalls)
			if (stall->start_ns >= frame->start_ns)
				frame->earlier_ns -= stall->duration_ns;
		// None at all would say that its start is unknown.
		frame->earlier_ns = larger(frame->earlier_ns, 1);
	}
	// The fast loop may have gone deeper than the range says.
	uint64_t sp = innermost(tracker)->sp;

	if (sp < side->low && !side_stacks_any(tracker->layout.sides, sp, side->low))
		side->low = sp;
	pop_to(tracker, depth, time_ns, EXIT_SWITCHED);
	update_floor(tracker);
}

static void suspend(struct call_tracker *tracker, uint64_t time_ns)
{
	suspend_into(tracker, tracker->side, tracker->side_base, time_ns);
}

static void forget_stacks_in(struct call_tracker *tracker, struct stack_range range,
			     uint64_t time_ns)
{
	struct side_stack *side;

	while ((side = side_stacks_any(tracker->layout.sides, range.low, range.high))) {
		if (side->running_on)
			suspend(side->running_on, time_ns);
		side_stacks_remove(tracker->layout.sides, side);
	}
}

static void enter_side(struct call_tracker *tracker, struct side_stack *side)
{
	tracker->side = side;
	tracker->side_base = tracker->frames.count;
	tracker->side_stalls.count = 0;
	side->running_on = tracker;
}

static void resume(struct call_tracker *tracker, struct side_stack *side, uint64_t time_ns)
{
	if (side->running_on)
		suspend(side->running_on, time_ns);
	if (!side->suspended.count)
		return;
	enter_side(tracker, side);
	side->suspended.items[0].boundary = true;
	VECTOR_FOR_EACH(frame, &side->suspended) {
		frame->start_ns = time_ns;
		call_encoder_resume(tracker->encoder, time_ns, function_of(tracker, frame),
				    frame->earlier_ns);
		VECTOR_PUSH(&tracker->frames, *frame);
	}
	side->suspended.count = 0;
	guard_cut(tracker, tracker->side_base);
}

// Frames from `depth` up looked like calls on the running stack, but were on one just beneath it.
static void split_side(struct call_tracker *tracker, size_t depth, uint64_t sp, uint64_t time_ns)
{
	uint64_t low = innermost(tracker)->sp, high = tracker->frames.items[depth].sp + 1;

	tracker->side->low = sp;
	if (side_stacks_any(tracker->layout.sides, low, high))
		return;
	struct side_stack *other = side_stacks_add(tracker->layout.sides, low, high);

	other->guessed = true;
	suspend_into(tracker, other, depth, time_ns);
}

// Ends the current stack's calls whose return address lies beneath `limit`.
static void unwind(struct call_tracker *tracker, uint64_t limit, uint64_t time_ns, bool announced)
{
	size_t base = tracker->signal_base ?: (tracker->side ? tracker->side_base : 1);
	size_t depth = tracker->frames.count;

	while (depth > base && tracker->frames.items[depth - 1].sp < limit)
		depth--;
	if (!announced && depth > base && depth < tracker->frames.count &&
	    current_place(tracker).side && tracker->side->guessed &&
	    limit - tracker->frames.items[depth].sp > SPLIT_DISTANCE)
		split_side(tracker, depth, limit - 1, time_ns);
	pop_to(tracker, depth, time_ns, EXIT_UNWOUND);
}

static bool is_current(const struct call_tracker *tracker, struct stack_place place)
{
	struct stack_place current = current_place(tracker);

	return place.kind == current.kind && place.side == current.side;
}

// Makes the open calls those of a thread whose stack pointer is `sp`. Calls beneath `limit` end.
static void move_to(struct call_tracker *tracker, uint64_t sp, uint64_t limit, uint64_t time_ns,
		    bool announced)
{
	if (tracker->signal_base && !range_holds(tracker->layout.signal, sp))
		pop_to(tracker, tracker->signal_base, time_ns, EXIT_UNWOUND);

	struct stack_place place = locate(tracker, sp);

	if (place.kind != STACK_SIGNAL && !is_current(tracker, place)) {
		if (tracker->side)
			suspend(tracker, time_ns);
		if (place.side)
			resume(tracker, place.side, time_ns);
	}
	if (is_current(tracker, place))
		unwind(tracker, limit, time_ns, announced);
	pop_cut(tracker, time_ns);
	end_inner_stacks(tracker, time_ns);
}

// Notes that a frame at `sp` is about to be pushed. Returns whether it starts a stack.
static bool extend_stack(struct call_tracker *tracker, uint64_t sp)
{
	struct stack_place place = locate(tracker, sp);
	bool starts = !is_current(tracker, place);

	if (place.kind == STACK_SIDE && !place.side) {
		place.side = side_stacks_add(tracker->layout.sides, sp, sp + 1);
		place.side->guessed = true;
	}
	if (place.side && sp < place.side->low)
		place.side->low = sp;
	if (place.kind == STACK_OWN && sp < tracker->layout.own.low)
		tracker->layout.own.low = sp > RUNNING_STACK_REACH ? sp - RUNNING_STACK_REACH : 0;
	if (starts && place.kind == STACK_SIGNAL)
		tracker->signal_base = tracker->frames.count;
	else if (starts && place.side && !tracker->side && !place.side->running_on)
		enter_side(tracker, place.side);
	return starts;
}

// Follows the event in the encoder.
static void push(struct call_tracker *tracker, uint32_t site, uint64_t sp, uint64_t time_ns)
{
	update_floor(tracker);
	uint64_t floor = tracker->floor;
	bool starts = extend_stack(tracker, sp);

	VECTOR_PUSH(&tracker->frames,
		    (struct frame){ sp, time_ns, 0, site_word(site, SITE_RETURN) });
	update_floor(tracker);
	if (starts || tracker->floor != floor || tracker->sites->states[site].has_trigger)
		innermost(tracker)->boundary = true;
}

void call_tracker_adopt(struct call_tracker *tracker, uint32_t site, uint64_t sp, uint64_t time_ns)
{
	time_ns = not_before_last(tracker, time_ns);
	move_to(tracker, sp, sp + 1, time_ns, false);
	call_encoder_resume(tracker->encoder, time_ns, tracker->sites->functions[site], 0);
	push(tracker, site, sp, time_ns);
}

void call_tracker_cut(struct call_tracker *tracker, uint64_t time_ns)
{
	time_ns = not_before_last(tracker, time_ns);
	pop_cut(tracker, time_ns);
	guard_cut(tracker, 1);
	end_inner_stacks(tracker, time_ns);
	update_floor(tracker);
}

void call_tracker_event_with(struct call_tracker *tracker, uint32_t site, enum site_kind kind,
			     uint64_t sp, uint64_t time_ns, const struct buffer *values)
{
	static const enum exit_how how_ended[] = {
		[SITE_RETURN] = EXIT_RETURN,
		[SITE_TAIL] = EXIT_TAIL,
		[SITE_ENTER_ONLY] = EXIT_UNTIMED,
	};
	bool enters = kind == SITE_ENTER || kind == SITE_ENTER_ONLY;

	time_ns = not_before_last(tracker, time_ns);
	move_to(tracker, sp, sp + enters, time_ns, false);
	if (enters) {
		call_encoder_enter(tracker->encoder, time_ns, tracker->sites->functions[site]);
		push(tracker, site, sp, time_ns);
		tracker->calls++;
		call_encoder_attach_values(tracker->encoder, values);
	}
	// The function may differ, where one has jumped into the middle of another.
	if (kind != SITE_ENTER && tracker->frames.count > 1 && innermost(tracker)->sp == sp) {
		bool is_own_result = innermost(tracker)->return_word == site_word(site, kind);

		pop_to(tracker, tracker->frames.count - 1, time_ns, how_ended[kind]);
		if (is_own_result)
			call_encoder_attach_values(tracker->encoder, values);
		pop_cut(tracker, time_ns);
		end_inner_stacks(tracker, time_ns);
	}
	update_floor(tracker);
}

void call_tracker_event(struct call_tracker *tracker, uint32_t site, enum site_kind kind,
			uint64_t sp, uint64_t time_ns)
{
	call_tracker_event_with(tracker, site, kind, sp, time_ns, &(struct buffer){ 0 });
}

void call_tracker_land(struct call_tracker *tracker, uint64_t sp, uint64_t time_ns)
{
	move_to(tracker, sp, sp + 1, not_before_last(tracker, time_ns), true);
	update_floor(tracker);
}

bool call_tracker_switches(const struct call_tracker *tracker, uint64_t sp)
{
	struct stack_place place = locate(tracker, sp);

	return place.kind == STACK_SIDE && (!place.side || place.side != tracker->side);
}

// The frames on either side of a stack that is a local variable become boundaries: above it the
// floor is higher, and when its owner returns it is gone.
static void note_new_stack(struct call_tracker *tracker, struct stack_range range)
{
	size_t own_end = tracker->side ? tracker->side_base
				       : (tracker->signal_base ?: tracker->frames.count);
	size_t owner = own_end - 1;
	bool known = false;

	update_floor(tracker);
	if (!range_holds(tracker->layout.own, range.low))
		return;
	while (owner > 0 && tracker->frames.items[owner].sp < range.high)
		owner--;
	tracker->frames.items[owner].boundary = true;
	if (owner + 1 < own_end)
		tracker->frames.items[owner + 1].boundary = true;
	VECTOR_FOR_EACH(inner, &tracker->inner_stacks)
		known |= inner->range.low == range.low && inner->owner_depth == owner;
	if (owner && !known)
		VECTOR_PUSH(&tracker->inner_stacks, (struct inner_stack){ range, owner });
}

void call_tracker_add_side_stack(struct call_tracker *tracker, struct stack_range range,
				 uint64_t time_ns)
{
	if (range.low >= range.high)
		return;
	forget_stacks_in(tracker, range, time_ns);
	side_stacks_add(tracker->layout.sides, range.low, range.high);
	note_new_stack(tracker, range);
}

void call_tracker_set_signal_stack(struct call_tracker *tracker, struct stack_range range)
{
	tracker->layout.signal = range;
	note_new_stack(tracker, range);
}

void call_tracker_stall(struct call_tracker *tracker, uint64_t from_ns, uint64_t to_ns)
{
	from_ns = not_before_last(tracker, from_ns);
	if (to_ns <= from_ns || (tracker->is_first_program && !tracker->calls))
		return;
	call_encoder_stall(tracker->encoder, from_ns, to_ns - from_ns);
	tracker->recent_stalls[tracker->stall_count++ % RECENT_STALLS] =
		(struct stall){ from_ns, to_ns - from_ns };
	if (tracker->side)
		VECTOR_PUSH(&tracker->side_stalls, (struct stall){ from_ns, to_ns - from_ns });
}

void call_tracker_close_all(struct call_tracker *tracker, uint64_t time_ns)
{
	time_ns = not_before_last(tracker, time_ns);
	pop_to(tracker, 1, time_ns, EXIT_UNFINISHED);
	end_inner_stacks(tracker, time_ns);
	update_floor(tracker);
}
