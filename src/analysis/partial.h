// Functions that were switched off during the recording, so that some of their calls are missing.
#pragma once

#include "trace/stream.h"

static inline bool function_is_partial(const struct trace_function *function,
				       struct time_window window)
{
	return function->partial.reason && function->partial.time_ns < window.to_ns;
}

struct partial_functions {
	size_t count;
	const struct trace_function *first; // to be switched off; NULL if there is none
};

// `chosen` has a flag for each function, and NULL stands for all.
struct partial_functions find_partial_functions(const struct trace *trace,
						struct time_window window, const bool *chosen);
