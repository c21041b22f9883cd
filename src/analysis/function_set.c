#include "analysis/function_set.h"

#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"
#include "syscalls/describe.h"
#include "trace/stream.h"

enum {
	SYSCALL_NUMBERS = 1024, // more than any ABI has given out
};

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

const struct trace_omission *pattern_find_omission(const struct trace *trace, const char *text,
						   enum tracing tracing)
{
	CLEANUP(pattern_deinit) struct pattern pattern;

	pattern_init(&pattern, text);
	VECTOR_FOR_EACH(omission, &trace->omissions)
		if (omission->tracing == tracing &&
		    pattern_matches_function(&pattern, omission->name, NULL) &&
		    pattern_matches_module(&pattern, trace->modules.items[omission->module].name))
			return omission;
	return NULL;
}

static bool is_syscall_name(const char *name)
{
	for (struct syscall call = { 0 }; call.abi < SYSCALL_ABIS; call.abi++)
		for (call.number = 0; call.number < SYSCALL_NUMBERS; call.number++)
			if (strcmp(syscall_name(&call).text, name) == 0)
				return true;
	return false;
}

static bool thread_made_syscall(struct trace *trace, uint32_t thread, const char *name)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, thread, WHOLE_TRACE, NULL);
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (const struct event *event = events; event < events + count; event++)
			if (event->type == EVENT_SYSCALL &&
			    strcmp(syscall_name(event->syscall).text, name) == 0)
				return true;
	return false;
}

static bool trace_has_syscall(struct trace *trace, const char *name)
{
	// A mere typo must not cost a reading of the trace.
	if (!trace->totals.syscalls || !is_syscall_name(name))
		return false;
	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		if (thread_made_syscall(trace, thread, name))
			return true;
	return false;
}

struct error *pattern_explain_absence(struct trace *trace, const char *text)
{
	const struct trace_omission *skipped = pattern_find_omission(trace, text, TRACING_SKIPPED);

	if (skipped)
		return error_remedy(
			error_new("'%s' was not traced: %s", skipped->name, skipped->reason),
			"name a function that calls it");
	if (trace_has_syscall(trace, text))
		return error_remedy(error_new("'%s' is a system call, not a function", text),
				    "'weft report --by syscall' times it; add -F FUNCTION for the "
				    "calls beneath a function");
	return NULL;
}
