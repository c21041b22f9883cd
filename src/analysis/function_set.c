#include "analysis/function_set.h"

#include "base/memory.h"
#include "base/pattern.h"

static bool matches(const struct trace *trace, const struct pattern *pattern,
		    const struct trace_function *function)
{
	return pattern_matches_module(pattern, trace->modules.items[function->module].name) &&
	       pattern_matches_function(pattern, function->name, function->symbol);
}

bool *function_set_create(const struct trace *trace, const char *const *patterns, size_t count)
{
	bool *members = xcalloc(trace->functions.count + 1, sizeof(*members));

	for (size_t i = 0; i < count; i++) {
		CLEANUP(pattern_deinit) struct pattern pattern;

		pattern_init(&pattern, patterns[i]);
		for (size_t id = 0; id < trace->functions.count; id++)
			members[id] |= matches(trace, &pattern, &trace->functions.items[id]);
	}
	return members;
}

bool pattern_names_a_function(const struct trace *trace, const char *text)
{
	CLEANUP(pattern_deinit) struct pattern pattern;

	pattern_init(&pattern, text);
	VECTOR_FOR_EACH(function, &trace->functions)
		if (matches(trace, &pattern, function))
			return true;
	return false;
}
