// Finds how long each call was off the CPU. A wait is booked to the innermost call and handed to
// the caller at its exit, so the many calls that never wait need not be looked at.
#pragma once

#include "analysis/state_clock.h"
#include "base/vector.h"

struct waits {
	uint64_t runnable_ns, blocked_ns;
};

// All zeroes is ready for a stream in ORDER_BY_THREAD.
struct off_cpu {
	uint32_t thread;
	struct state_clock clock;
	VECTOR(struct waits) by_depth;
	size_t waited_depth; // so many of the open calls have waited
};

void off_cpu_deinit(struct off_cpu *off_cpu);

// Before each batch of events.
void off_cpu_set_thread(struct off_cpu *off_cpu, uint32_t thread);

// Takes an event that comes with `depth` calls open. For an exit it returns the call's waits.
// While the thread runs, entries may be left out, and so may exits from beyond `waited_depth`.
struct waits off_cpu_take(struct off_cpu *off_cpu, const struct event *event, size_t depth);

static inline bool off_cpu_is_waiting(const struct off_cpu *off_cpu)
{
	return off_cpu->clock.state != SCHED_RUNNING;
}
