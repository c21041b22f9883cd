#include "cli/wording.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"

struct short_text format_second(uint64_t second, bool wall_clock)
{
	struct short_text result;
	time_t moment = (time_t)second;
	struct tm local;

	if (!wall_clock || !localtime_r(&moment, &local) ||
	    !strftime(result.text, sizeof(result.text), "%F %T", &local))
		snprintf(result.text, sizeof(result.text), "%" PRIu64, second);
	return result;
}

struct short_text format_moment(uint64_t ns, bool wall_clock)
{
	struct short_text result = format_second(ns / NS_PER_S, wall_clock);
	size_t length = strlen(result.text);

	snprintf(result.text + length, sizeof(result.text) - length, ".%09" PRIu64, ns % NS_PER_S);
	return result;
}

struct counted count_of(uint64_t count, const char *one, const char *many)
{
	struct counted result;

	snprintf(result.text, sizeof(result.text), "%s %s", format_count(count).text,
		 count == 1 ? one : many);
	return result;
}

char *describe_switch_off(struct switch_off off, const struct trace *trace, bool wall_clock)
{
	uint64_t origin_ns = wall_clock ? trace->header.start_realtime_ns : 0;

	return xasprintf("%s at %s%s", off.reason,
			 format_moment(origin_ns + off.time_ns, wall_clock).text,
			 wall_clock ? "" : "s");
}

char *describe_loss(const struct trace_totals *totals)
{
	struct counted gaps = count_of(totals->gaps, "gap", "gaps");

	if (totals->unmeasured_gaps && !totals->lost)
		return xasprintf("an unknown number of events, in %s", gaps.text);
	return xasprintf("%s%s, in %s", totals->unmeasured_gaps ? "at least " : "",
			 count_of(totals->lost, "event", "events").text, gaps.text);
}

char *source_text(const char *path, uint32_t line)
{
	if (!path)
		return NULL;

	const char *slash = strrchr(path, '/');
	const char *file = slash ? slash + 1 : path;

	return line ? xasprintf("%s:%" PRIu32, file, line) : xstrdup(file);
}

char *function_source(const struct trace_function *function)
{
	return function ? source_text(function->file, function->line) : NULL;
}
