// How a cut remembers what its window did to the system calls and states at its edges.
#pragma once

#include "trace/cut_syscall.h"
#include "trace/reader.h"

// Makes an event of a cut what it was in that window of the trace from which it came.
static inline void cut_restore_edge(const struct trace *trace, struct event *event)
{
	struct capture whole;

	if (event->type == EVENT_SCHED)
		event->resumed |= event->time_ns == trace->beginning_ns &&
				  trace->threads.items[event->thread].has_earlier_state;
	if (event->type != EVENT_SYSCALL ||
	    !(event->syscall->flags & (SYSCALL_CUT_AT_START | SYSCALL_CUT_AT_END)))
		return;
	if (event->syscall->flags & SYSCALL_CUT_AT_START)
		event->resumed = true;
	if (event->syscall->flags & SYSCALL_CUT_AT_END)
		event->how = EXIT_UNFINISHED;
	if (captures_find(event->syscall->captures, SLOT_WHOLE_DURATION, &whole) &&
	    whole.size == sizeof(event->whole_ns))
		memcpy(&event->whole_ns, whole.bytes, sizeof(event->whole_ns));
}
