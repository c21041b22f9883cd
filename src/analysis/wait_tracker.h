// Finds how long each call was off the CPU. A wait is booked to the innermost call and handed to
// the caller at its exit, so the many calls that never wait need not be looked at.
#pragma once

#include "analysis/state_clock.h"
#include "base/vector.h"

struct waits {
	uint64_t runnable_ns, blocked_ns;
};

// All zeroes is ready for a stream in ORDER_BY_THREAD.
struct wait_tracker {
	uint32_t thread;
	struct state_clock clock;
	VECTOR(struct waits) by_depth;
	size_t waited_depth; // so many of the open calls have waited
};

void wait_tracker_deinit(struct wait_tracker *tracker);

// Before each batch of events.
void wait_tracker_set_thread(struct wait_tracker *tracker, uint32_t thread);

// Takes an event that comes with `depth` calls open. For an exit it returns the call's waits.
// While the thread runs, entries may be left out, and so may exits from beyond `waited_depth`.
struct waits wait_tracker_take(struct wait_tracker *tracker, const struct event *event,
			       size_t depth);

static inline bool wait_tracker_is_waiting(const struct wait_tracker *tracker)
{
	return tracker->clock.state != SCHED_RUNNING;
}
