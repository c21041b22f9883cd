#include "analysis/window_end.h"

// Callers outlast their callees, so the answer is the age of the innermost call that qualifies,
// which is the first of them to exit.
uint64_t least_at_window_end(struct trace *trace, uint32_t thread, uint64_t to_ns,
			     uint64_t least_ns)
{
	if (to_ns >= trace->duration_ns)
		return least_ns;

	// Twice as far, to allow for stalls.
	uint64_t end_ns = least_ns < trace->duration_ns ? to_ns + 2 * least_ns : UINT64_MAX;
	AUTO_DESTROY(event_stream)
	struct event_stream *after =
		thread_stream_create(trace, thread, (struct time_window){ to_ns, end_ns }, NULL);
	const struct event *events;
	uint32_t open = 0; // calls from before `to_ns`

	for (size_t count; (count = after->next(after, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event->type == EVENT_ENTER && event->resumed && event->time_ns == to_ns)
				open = event->depth + 1;
			if (event->type != EVENT_EXIT || event->depth >= open)
				continue;
			if (event->earlier_ns + event->duration_ns >= least_ns)
				return event->earlier_ns < least_ns ? event->earlier_ns : least_ns;
			open = event->depth;
		}
	}
	return least_ns;
}
