// What `weft why` has found, and its forms for people and for programs.
#pragma once

#include "analysis/slow_calls.h"
#include "cli/screen.h"

struct why_answer {
	const char *pattern;
	struct trace *trace;
	const struct selection *selection;
	const struct slow_calls *calls;
	const struct trace_function *partial; // one of those asked about, or NULL
};

void why_print_text(const struct why_answer *answer, const struct screen *screen);
void why_print_histogram(const struct call_census *census, const struct screen *screen);
void why_print_json(const struct why_answer *answer, FILE *out);

// NULL if it is not known.
static inline const char *waker_thread_name(const struct trace *trace,
					    const struct sched_change *change)
{
	return change->waker_thread == NO_THREAD ? change->waker_name
						 : trace->threads.items[change->waker_thread].name;
}
