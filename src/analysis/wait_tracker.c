#include "analysis/wait_tracker.h"

void wait_tracker_deinit(struct wait_tracker *tracker)
{
	VECTOR_DEINIT(&tracker->by_depth);
}

void wait_tracker_set_thread(struct wait_tracker *tracker, uint32_t thread)
{
	if (thread != tracker->thread)
		tracker->clock = (struct state_clock){ 0 };
	tracker->thread = thread;
}

static void book(struct wait_tracker *tracker, size_t depth, struct waits waits)
{
	tracker->waited_depth = depth;
	if (!depth)
		return;
	VECTOR_RESERVE(&tracker->by_depth, depth + 1);
	tracker->by_depth.items[depth].runnable_ns += waits.runnable_ns;
	tracker->by_depth.items[depth].blocked_ns += waits.blocked_ns;
}

struct waits wait_tracker_take(struct wait_tracker *tracker, const struct event *event,
			       size_t depth)
{
	uint64_t elapsed_ns = state_clock_advance(&tracker->clock, event->time_ns);

	if (tracker->clock.state == SCHED_RUNNABLE)
		book(tracker, depth, (struct waits){ .runnable_ns = elapsed_ns });
	else if (tracker->clock.state == SCHED_BLOCKED)
		book(tracker, depth, (struct waits){ .blocked_ns = elapsed_ns });
	state_clock_take(&tracker->clock, event);
	if (event->type != EVENT_EXIT || depth > tracker->waited_depth)
		return (struct waits){ 0 };

	struct waits waits = tracker->by_depth.items[depth];

	tracker->by_depth.items[depth] = (struct waits){ 0 };
	book(tracker, depth - 1, waits);
	return waits;
}
