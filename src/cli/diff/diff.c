#include <math.h>

#include "analysis/counters.h"
#include "cli/commands.h"
#include "cli/diff/output.h"
#include "cli/reading.h"
#include "cli/wording.h"

enum {
	STATUS_REGRESSION = 3,
};

struct diff_settings {
	struct diff_layout layout;
	double most_percent; // infinite without --fail-over
	bool is_steady;
};

#define SETTING(field) offsetof(struct diff_settings, field)

static struct error *option_by(void *field, const char *text)
{
	static const char *const names[] = { "function", "syscall" };
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(bool *)field = index;
	return NULL;
}

static struct error *option_percent(void *field, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || end != text + strspn(text, "0123456789.") || end[*end == '%'] ||
	    !isfinite(percent))
		return error_new("'%s' is not a percentage, such as 10 or 7.5", text);
	*(double *)field = percent;
	return NULL;
}

static const struct option_spec specs[] = {
	{ 0, "fail-over", "PERCENT",
	  "exit with 3 if a row grew by more than this, and beyond noise", option_percent,
	  SETTING(most_percent) },
	{ 0, "by", "WHAT", "function (the default) or syscall", option_by,
	  SETTING(layout.by_syscall) },
	{ 0, "steady", NULL, "the machine ran at one speed, so put no change down to it",
	  option_flag, SETTING(is_steady) },
	{ 'a', "all", NULL, "also show the rows that are within noise", option_flag,
	  SETTING(layout.shows_all) },
	{ 'n', "limit", "ROWS", "show only the first rows", option_count, SETTING(layout.limit) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  SETTING(layout.format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag,
	  SETTING(layout.no_pager) },
};

static struct error *check_content(const struct trace *trace, bool by_syscall)
{
	if (by_syscall && !trace->totals.syscalls)
		return error_remedy(error_new("%s has no system calls", trace->path),
				    "'weft record' takes them when run as root");
	if (by_syscall || trace->has_calls)
		return NULL;
	if (trace_has_only_samples(trace))
		return error_remedy(
			error_new("%s has only samples, which do not say how long a call takes",
				  trace->path),
			"record calls with 'weft record', or set the two reports side by side");
	return error_remedy(error_new("%s has no function calls", trace->path),
			    trace->totals.syscalls ? "--by syscall compares its system calls"
						   : "'weft info' says what it holds");
}

static struct error *check_traces(struct trace *const traces[SIDES], bool by_syscall)
{
	const char *old = traces[OLD]->header.clock, *new = traces[NEW]->header.clock;

	TRY(check_content(traces[OLD], by_syscall));
	TRY(check_content(traces[NEW], by_syscall));
	if (clock_counts_instructions(&traces[OLD]->header) !=
	    clock_counts_instructions(&traces[NEW]->header))
		return error_remedy(error_new("the clocks cannot be compared: %s and %s", old, new),
				    "record both traces in the same way");
	return NULL;
}

static void warn_of_differences(const struct comparison *comparison,
				struct trace *const traces[SIDES])
{
	const struct trace_header *old = &traces[OLD]->header, *new = &traces[NEW]->header;

	if (comparison->sources_differ)
		notice("warning: the sources differ, and so does the cost of tracing: %s, then %s",
		       old->sources, new->sources);
	if (comparison->pairing.choices_differ)
		notice("warning: different functions were chosen for tracing; the time of those "
		       "that one trace lacks counts as their callers'");
	if (strcmp(old->host, new->host) != 0)
		notice("warning: the traces are from different hosts: %s, then %s", old->host,
		       new->host);
	if (!comparison->is_whole)
		notice("numbers of calls are not judged, as only a part of a run was read");
	else if (traces[OLD]->cut.flags & CUT_CHOOSES)
		notice("both traces are cuts, and are taken to hold the same part of their runs");
}

static bool fails(const struct change *change, const struct diff_settings *settings)
{
	return verdict_is_regression(change->verdict) &&
	       100 * change->growth > settings->most_percent;
}

static struct error *diff(const struct diff_settings *settings, struct trace *const traces[SIDES],
			  const struct selection *selection, size_t *failures)
{
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	const struct change *worst = NULL;

	TRY(check_traces(traces, settings->layout.by_syscall));
	compare_traces(&comparison, traces, selection,
		       (struct comparison_options){ settings->layout.by_syscall,
						    settings->is_steady, "reading" });
	// A gate that has nothing to look at must not pass.
	if (!comparison.compared && isfinite(settings->most_percent))
		return error_remedy(error_new("%s and %s have nothing in common to compare",
					      traces[OLD]->path, traces[NEW]->path),
				    "check the filters, and that both are of one program");
	VECTOR_FOR_EACH(change, &comparison.changes)
		if (fails(change, settings) && !(*failures)++)
			worst = change;
	TRY(diff_print(&comparison, traces, &settings->layout, *failures));
	warn_of_differences(&comparison, traces);
	if (worst)
		notice("%s over %g%%, led by '%s': %s, %+.0f%%",
		       count_of(*failures, "regression", "regressions").text,
		       settings->most_percent, worst->pair->name, verdict_name(worst->verdict),
		       100 * worst->growth);
	return NULL;
}

// `reading` has the filters, and `opened` only a trace.
static bool open_operand(struct reading *opened, const struct reading *reading,
			 struct invocation *call, int operand)
{
	struct reading borrowed = { .selection = reading->selection };
	struct invocation one = *call;

	one.operands += operand;
	one.operand_count = 1;

	bool is_open = reading_open(&borrowed, &one);

	opened->trace = borrowed.trace;
	call->status = one.status;
	return is_open;
}

static int run_diff(struct invocation *call)
{
	struct diff_settings settings = { { .limit = UINT64_MAX }, INFINITY };
	CLEANUP(reading_deinit) struct reading reading;
	CLEANUP(reading_deinit) struct reading old = { 0 };
	CLEANUP(reading_deinit) struct reading new = { 0 };
	size_t failures = 0;

	reading_init(&reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	if (call->operand_count != SIDES || reading.path)
		return command_misuse(call, error_new("name two traces, the old and then the new%s",
						      reading.path ? ", without -i" : ""));
	if (!open_operand(&old, &reading, call, OLD) || !open_operand(&new, &reading, call, NEW))
		return call->status;

	struct error *error = diff(&settings, (struct trace *[]){ old.trace, new.trace },
				   &reading.selection, &failures);

	reading_finish(&old, call, NULL);
	return reading_finish(&new, call, error) ?: failures ? STATUS_REGRESSION : 0;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what changed between two traces",
	.usage = "[options] OLD NEW",
	.description =
		"Shows the functions whose own time or number of calls changed beyond noise,\n"
		"those that move most time first. CHANGE is of what the verdict names, NOISE is\n"
		"how much of it could be chance, and IMPACT is the time that it adds to the run.\n"
		"CALLS to P99 are the new trace's plain figures. Filters apply to both traces.",
	.most_operands = SIDES,
	.run = run_diff,
};
