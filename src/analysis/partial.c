#include "analysis/partial.h"

struct partial_functions find_partial_functions(const struct trace *trace,
						struct time_window window, const bool *chosen)
{
	struct partial_functions found = { 0 };

	for (size_t i = 0; i < trace->functions.count; i++) {
		const struct trace_function *function = &trace->functions.items[i];

		if ((chosen && !chosen[i]) || !function_is_partial(function, window))
			continue;
		found.count++;
		found.thinned += function_is_thinned(function);
		if (!found.first || function->partial.time_ns < found.first->partial.time_ns)
			found.first = function;
	}
	return found;
}

const char *partial_cause(struct partial_functions partial)
{
	if (!partial.thinned)
		return "switched off during the recording";
	return partial.thinned == partial.count ? THINNED_REASON
						: "switched off or " THINNED_REASON;
}
