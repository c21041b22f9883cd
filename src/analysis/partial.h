// Functions that lack some calls: they were switched off during the recording, or a cut thinned
// them.
#pragma once

#include <string.h>

#include "trace/stream.h"

// The reason that a cut gives, by which readers know it.
#define THINNED_REASON "thinned by weft cut"

static inline bool function_is_thinned(const struct trace_function *function)
{
	return function->partial.reason && strcmp(function->partial.reason, THINNED_REASON) == 0;
}

static inline bool function_is_partial(const struct trace_function *function,
				       struct time_window window)
{
	return function->partial.reason && function->partial.time_ns < window.to_ns;
}

struct partial_functions {
	size_t count;
	size_t thinned;                     // of those
	const struct trace_function *first; // to be switched off; NULL if there is none
};

// `chosen` has a flag for each function, and NULL stands for all.
struct partial_functions find_partial_functions(const struct trace *trace,
						struct time_window window, const bool *chosen);

// What befell them: "switched off during the recording", THINNED_REASON, or either.
const char *partial_cause(struct partial_functions partial);
