#include "trace/write/opening_stack.h"

// What passing through a chunk costs a seek, in frames. Shallower stacks are always listed whole.
enum {
	LINK_COST = 64,
	EVENTS_PER_FRAME_COST = 64
};

void opening_stack_deinit(struct opening_stack *stack)
{
	buffer_deinit(&stack->section);
	VECTOR_DEINIT(&stack->stalls);
	VECTOR_DEINIT(&stack->in_progress);
}

static uint64_t total_stalled(const struct opening_stack *stack)
{
	return stack->stalls.count ? VECTOR_LAST(&stack->stalls)->stalled_ns : 0;
}

void opening_stack_add_stall(struct opening_stack *stack, uint64_t end_ns, uint64_t duration_ns)
{
	struct stall_mark mark = { end_ns, total_stalled(stack) + duration_ns };

	VECTOR_PUSH(&stack->stalls, mark);
}

static struct open_call call_at(const struct opening_stack *stack, size_t level)
{
	return stack->view.call_at(stack->view.context, level);
}

static void forget_ended(struct opening_stack *stack, size_t depth)
{
	for (; stack->in_progress.count; stack->in_progress.count--) {
		const struct progress_mark *mark = VECTOR_LAST(&stack->in_progress);

		if (mark->level >= depth)
			continue;

		struct open_call call = call_at(stack, mark->level);

		if (call.start_ns == mark->start_ns && !call.has_start)
			return;
	}
}

void opening_stack_add_in_progress(struct opening_stack *stack, uint64_t start_ns)
{
	struct progress_mark mark = { stack->view.depth(stack->view.context), start_ns };

	forget_ended(stack, mark.level);
	VECTOR_PUSH(&stack->in_progress, mark);
}

// A frame that is older than a chunk's first event was open all through that chunk.
static uint32_t frames_older_than(const struct opening_stack *stack, uint32_t depth,
				  uint64_t time_ns)
{
	uint32_t low = 0, high = depth;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (call_at(stack, middle).start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint32_t choose_kept(struct opening_stack *stack, const struct chunk_header *previous)
{
	uint32_t depth = previous->depth_after;
	uint32_t shared = depth < previous->depth_before ? depth : previous->depth_before;
	uint32_t kept = frames_older_than(stack, shared, previous->first_ns);

	stack->chain_cost += depth - kept + LINK_COST + previous->count / EVENTS_PER_FRAME_COST;
	if (kept > 0 && stack->chain_cost < depth)
		return kept;
	stack->chain_cost = 0;
	return 0;
}

static size_t stalls_ended_by(const struct opening_stack *stack, uint64_t time_ns)
{
	size_t low = 0, high = stack->stalls.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (stack->stalls.items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t stalled_before(const struct opening_stack *stack, uint64_t time_ns)
{
	size_t count = stalls_ended_by(stack, time_ns);

	return count ? stack->stalls.items[count - 1].stalled_ns : 0;
}

// Only the last stall before each open call, and the last of all, can matter again.
static void forget_stalls(struct opening_stack *stack, uint32_t depth)
{
	struct stall_mark *marks = stack->stalls.items;
	size_t count = 0;
	uint32_t level = 0;

	for (size_t i = 0; i < stack->stalls.count; i++) {
		while (level < depth && call_at(stack, level).start_ns < marks[i].end_ns)
			level++;
		if (i + 1 == stack->stalls.count ||
		    (level < depth && call_at(stack, level).start_ns < marks[i + 1].end_ns))
			marks[count++] = marks[i];
	}
	stack->stalls.count = count;
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return value < least ? least : value > most ? most : value;
}

static void list_in_progress(struct opening_stack *stack, uint32_t kept, uint32_t depth)
{
	forget_ended(stack, depth);

	const struct progress_mark *marks = stack->in_progress.items;
	size_t count = stack->in_progress.count, first = count;

	while (first && marks[first - 1].level >= kept)
		first--;
	if (first < count)
		buffer_put_uleb(&stack->section, count - first);
	for (size_t i = first; i < count; i++)
		buffer_put_uleb(&stack->section, marks[i].level - kept);
}

uint32_t opening_stack_list(struct opening_stack *stack, const struct chunk_header *previous)
{
	uint32_t kept = stack->always_whole ? 0 : choose_kept(stack, previous);
	uint64_t outer_start_ns = 0, outer_stalled_ns = 0;

	stack->section.size = 0;
	if (previous->depth_after > 0)
		buffer_put_uleb(&stack->section, total_stalled(stack));
	for (uint32_t level = kept; level < previous->depth_after; level++) {
		struct open_call call = call_at(stack, level);
		uint64_t start_ns = clamp(call.start_ns, outer_start_ns, previous->last_ns);
		uint64_t stalled_ns = stalled_before(stack, start_ns);

		buffer_put_uleb(&stack->section, call.function);
		buffer_put_uleb(&stack->section, start_ns - outer_start_ns);
		buffer_put_uleb(&stack->section, stalled_ns - outer_stalled_ns);
		buffer_put_uleb(&stack->section, call.earlier_ns);
		outer_start_ns = start_ns;
		outer_stalled_ns = stalled_ns;
	}
	list_in_progress(stack, kept, previous->depth_after);
	if (kept == 0)
		forget_stalls(stack, previous->depth_after);
	return kept;
}
