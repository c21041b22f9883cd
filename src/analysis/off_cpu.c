#include "analysis/off_cpu.h"

void off_cpu_deinit(struct off_cpu *off_cpu)
{
	VECTOR_DEINIT(&off_cpu->by_depth);
}

void off_cpu_set_thread(struct off_cpu *off_cpu, uint32_t thread)
{
	if (thread != off_cpu->thread)
		off_cpu->clock = (struct state_clock){ 0 };
	off_cpu->thread = thread;
}

static void book(struct off_cpu *off_cpu, size_t depth, struct waits waits)
{
	off_cpu->waited_depth = depth;
	if (!depth)
		return;
	VECTOR_RESERVE(&off_cpu->by_depth, depth + 1);
	off_cpu->by_depth.items[depth].runnable_ns += waits.runnable_ns;
	off_cpu->by_depth.items[depth].blocked_ns += waits.blocked_ns;
}

struct waits off_cpu_take(struct off_cpu *off_cpu, const struct event *event, size_t depth)
{
	uint64_t elapsed_ns = state_clock_advance(&off_cpu->clock, event->time_ns);

	if (off_cpu->clock.state == SCHED_RUNNABLE)
		book(off_cpu, depth, (struct waits){ .runnable_ns = elapsed_ns });
	else if (off_cpu->clock.state == SCHED_BLOCKED)
		book(off_cpu, depth, (struct waits){ .blocked_ns = elapsed_ns });
	state_clock_take(&off_cpu->clock, event);
	if (event->type != EVENT_EXIT || depth > off_cpu->waited_depth)
		return (struct waits){ 0 };

	struct waits waits = off_cpu->by_depth.items[depth];

	off_cpu->by_depth.items[depth] = (struct waits){ 0 };
	book(off_cpu, depth - 1, waits);
	return waits;
}
