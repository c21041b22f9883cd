#include <string.h>
#include <sys/stat.h>

#include "analysis/counters.h"
#include "analysis/function_set.h"
#include "analysis/partial.h"
#include "base/suggest.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/why/text.h"
#include "cli/wording.h"
#include "export/why_json.h"
#include "trace/format.h"

enum {
	DEFAULT_SLOWEST = 5,
	MOST_SLOWEST = 1000,
	MOST_SUGGESTIONS = 4,
};

struct why_settings {
	const char *pattern;
	uint64_t limit;
	bool as_json;
	bool no_pager;
};

#define SETTING(field) offsetof(struct why_settings, field)

static struct error *option_limit(void *field, const char *text)
{
	TRY(parse_count(text, MOST_SLOWEST, field));
	return *(uint64_t *)field ? NULL : error_new("0 would leave nothing; give 1 or more");
}

static struct error *option_format(void *field, const char *text)
{
	static const char *const names[] = { "text", "json" };
	size_t index;

	// "table" is what the other readers call their form for people.
	TRY(option_choose(strcmp(text, "table") ? text : "text", names, ARRAY_LENGTH(names),
			  &index));
	*(bool *)field = index;
	return NULL;
}

static const struct option_spec specs[] = {
	{ 'n', "limit", "CALLS", "explain this many of the slowest calls (default: 5)",
	  option_limit, SETTING(limit) },
	{ 0, "format", "FORMAT", "text (the default) or json", option_format, SETTING(as_json) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag, SETTING(no_pager) },
};

// The nearest name, and then some that contain what was typed. NULL if there is none.
static char *similar_names(const struct trace *trace, const char *typed)
{
	struct suggestion nearest = { typed };

	VECTOR_FOR_EACH(function, &trace->functions)
		suggestion_consider(&nearest, function->name);

	char *names = nearest.best ? xasprintf("'%s'", nearest.best) : NULL;
	size_t count = names != NULL;

	VECTOR_FOR_EACH(function, &trace->functions) {
		if (count == MOST_SUGGESTIONS || function->name == nearest.best ||
		    !strcasestr(function->name, typed))
			continue;

		AUTO_FREE char *before = names;

		names = xasprintf("%s%s'%s'", count ? before : "", count ? " or " : "",
				  function->name);
		count++;
	}
	return names;
}

static struct error *unknown_function(struct trace *trace, const char *pattern)
{
	TRY(pattern_explain_absence(trace, pattern));
	if (!trace->functions.count)
		return error_remedy(error_new("%s has no function calls", trace->path),
				    trace->totals.syscalls
					    ? "'weft report --by syscall' shows its system calls"
					    : "'weft info' shows what it holds");

	AUTO_FREE char *names = similar_names(trace, pattern);
	struct error *error =
		error_new("'%s' matches no function that was called in %s", pattern, trace->path);

	return names ? error_remedy(error, "did you mean %s?", names)
		     : error_remedy(error, "'weft report' lists them");
}

static struct error *nothing_timed(const struct why_answer *answer)
{
	const char *pattern = answer->pattern;

	if (answer->calls->census.untimed)
		return error_remedy(
			error_new(
				"only the entries of '%s' were traced, so its calls have no times",
				pattern),
			"ask about a caller; 'weft report --callers %s' lists them", pattern);

	struct error *error = error_new("no call of '%s' is in the part that was read", pattern);

	if (!answer->partial)
		return error_remedy(error, "loosen --from, --to, --tid, -F, -N, -D or -t");

	AUTO_FREE char *how = describe_switch_off(answer->partial->partial, answer->trace,
						  answer->selection->wall_clock);

	return error_remedy(error, "'%s' was %s; read an earlier part, or ask about a caller",
			    answer->partial->name, how);
}

static struct error *why(const struct why_settings *settings, struct reading *reading)
{
	struct trace *trace = reading->trace;

	if (trace_has_only_samples(trace))
		return error_remedy(
			error_new(
				"%s has only samples, and 'why' needs calls, which have durations",
				trace->path),
			"'weft report' shows the samples; 'weft record' takes calls");
	if (!pattern_names_a_function(trace, settings->pattern))
		return unknown_function(trace, settings->pattern);

	AUTO_FREE bool *chosen = function_set_create(trace, &settings->pattern, 1);
	CLEANUP(slow_calls_deinit) struct slow_calls calls;
	const struct why_answer answer = {
		settings->pattern, trace, &reading->selection, &calls,
		find_partial_functions(trace, reading->selection.window, chosen).first
	};
	struct screen screen;

	slow_calls_init(&calls, trace, &reading->selection, chosen, settings->limit);
	if (!calls.census.calls)
		return nothing_timed(&answer);
	screen_open(&screen, !settings->as_json && !settings->no_pager);
	if (settings->as_json)
		why_print_json(&answer, screen.file);
	else
		why_print_text(&answer, &screen);
	TRY(screen_close(&screen));
	if (slow_calls_overflowed(&calls))
		notice("warning: there are too many call paths to keep, so the time of some is "
		       "their callers'; -D or -N leaves fewer");
	return NULL;
}

static bool is_trace_file(const char *path)
{
	struct stat status;
	char magic[FORMAT_MAGIC_SIZE];

	// Reading a pipe would use it up.
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;

	FILE *file = fopen(path, "re");

	if (!file)
		return false;

	bool is_trace = fread(magic, sizeof(magic), 1, file) == 1 &&
			memcmp(magic, FORMAT_MAGIC, sizeof(magic)) == 0;

	fclose(file);
	return is_trace;
}

static struct error *check_operands(const struct invocation *call)
{
	if (!call->operand_count)
		return error_new("name a function; 'weft report' lists them");
	if (call->operand_count == 2 && is_trace_file(call->operands[0]) &&
	    !is_trace_file(call->operands[1]))
		return error_remedy(error_new("'%s' is a trace, but the function comes first",
					      call->operands[0]),
				    "try: weft why '%s' '%s'", call->operands[1],
				    call->operands[0]);
	return NULL;
}

static int run_why(struct invocation *call)
{
	struct why_settings settings = { .limit = DEFAULT_SLOWEST };
	CLEANUP(reading_deinit) struct reading reading;

	reading_init(&reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;

	struct error *misuse = check_operands(call);

	if (misuse)
		return command_misuse(call, misuse);
	settings.pattern = *call->operands++;
	call->operand_count--;
	if (!reading_open(&reading, call))
		return call->status;
	return reading_finish(&reading, call, why(&settings, &reading));
}

const struct command why_command = {
	.name = "why",
	.summary = "show why a function's slowest calls were slow",
	.usage = "[options] FUNCTION [TRACE]",
	.description =
		"Compares the slowest calls of FUNCTION, a GLOB[@MODULE], with its typical call.\n"
		"Names where the extra time went: the call path, whether the thread was running,\n"
		"waiting for a CPU or blocked, in which system call, and who woke it from where.",
	.most_operands = 2,
	.run = run_why,
};
