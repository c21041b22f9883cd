#include <inttypes.h>

#include "analysis/counters.h"
#include "analysis/function_set.h"
#include "analysis/partial.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/report/functions.h"
#include "cli/report/samples.h"
#include "cli/report/syscalls.h"
#include "cli/wording.h"

enum subject {
	BY_FUNCTION,
	BY_SYSCALL,
	BY_SAMPLE,
	BY_DEFAULT,
};

struct report_settings {
	enum subject by;
	struct report_layout layout;
	enum table_format format;
	uint64_t limit;
	const char *sort, *counter;
	const char *callers_of, *callees_of;
	bool no_pager;
};

#define SETTING(field) offsetof(struct report_settings, field)

static struct error *option_by(void *field, const char *text)
{
	static const char *const names[] = { "function", "syscall", "sample" };
	size_t index;

	TRY(option_choose(text, names, ARRAY_LENGTH(names), &index));
	*(enum subject *)field = (enum subject)index;
	return NULL;
}

static const struct option_spec specs[] = {
	{ 's', "sort", "COLUMN",
	  "total (the default), self, calls, min, p50, p99, max, running, runnable, blocked, "
	  "errors, unfinished, samples, name, module, file or line",
	  option_text, SETTING(sort) },
	{ 'n', "limit", "ROWS", "show only the first rows", option_count, SETTING(limit) },
	{ 0, "callers", "FUNCTION", "a row for each caller of FUNCTION", option_text,
	  SETTING(callers_of) },
	{ 0, "callees", "FUNCTION", "a row for each function that FUNCTION calls", option_text,
	  SETTING(callees_of) },
	{ 0, "by", "WHAT",
	  "function, syscall or sample (default: function, or sample if there are no calls)",
	  option_by, SETTING(by) },
	{ 0, "counter", "NAME", "show this counter's samples (default: the first)", option_text,
	  SETTING(counter) },
	{ 0, "source", NULL, "also show module, file and line in the table", option_flag,
	  SETTING(layout.shows_source) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  SETTING(format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag, SETTING(no_pager) },
};

static struct error *unknown_function(struct trace *trace, const char *pattern)
{
	TRY(pattern_explain_absence(trace, pattern));
	return error_remedy(error_new("'%s' matches no function that was %s in %s", pattern,
				      trace->totals.samples ? "called or sampled" : "called",
				      trace->path),
			    "'weft report' lists them; a glob such as '*%s*' also serves", pattern);
}

static void explain_no_callees(const struct trace *trace, const char *pattern)
{
	const struct trace_omission *omission =
		pattern_find_omission(trace, pattern, TRACING_ENTRY_ONLY);

	if (omission)
		notice("only the entries of '%s' were traced (%s), so its callees count as its "
		       "caller's; --callers names that",
		       omission->name, omission->reason);
}

// `*focused` stays NULL without --callers or --callees. The caller frees it.
static struct error *find_focus(const struct report_settings *settings, struct trace *trace,
				bool **focused)
{
	const char *focus = settings->callers_of ? settings->callers_of : settings->callees_of;

	if (!focus)
		return NULL;
	if (!pattern_names_a_function(trace, focus))
		return unknown_function(trace, focus);
	*focused = function_set_create(trace, &focus, 1);
	return NULL;
}

static struct error *make_profile(struct profile *profile, const struct report_settings *settings,
				  struct reading *reading)
{
	struct trace *trace = reading->trace;
	AUTO_FREE bool *focused = NULL;

	TRY(find_focus(settings, trace, &focused));
	reading->selection.mark_hidden = true;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &reading->selection, ORDER_BY_THREAD, "reading");

	if (settings->callers_of)
		profile_edges(profile, stream, NULL, focused);
	else if (settings->callees_of)
		profile_edges(profile, stream, focused, NULL);
	else
		profile_functions(profile, stream, trace->functions.count);
	return NULL;
}

static struct error *make_function_table(struct table *table,
					 const struct report_settings *settings,
					 struct reading *reading)
{
	const struct trace *trace = reading->trace;
	CLEANUP(profile_deinit) struct profile profile = { .trace = trace };

	TRY(make_profile(&profile, settings, reading));
	report_table_init(table, &settings->layout, trace, reading->selection.window, &profile);
	if (settings->callees_of && !profile.tallies.count)
		explain_no_callees(trace, settings->callees_of);
	if (!trace->functions.count && trace->totals.syscalls)
		notice("%s has no function calls; 'weft report --by syscall' shows its %s",
		       trace->path,
		       count_of(trace->totals.syscalls, "system call", "system calls").text);
	if (trace->totals.samples)
		notice("%s has %s, which 'weft report --by sample' shows", trace->path,
		       count_of(trace->totals.samples, "sample", "samples").text);
	if (trace->totals.accesses)
		notice("%s has %s, which 'weft mem' shows", trace->path,
		       count_of(trace->totals.accesses, "memory sample", "memory samples").text);
	return NULL;
}

static struct error *make_sample_table(struct table *table, struct sample_report *samples,
				       const struct report_settings *settings,
				       struct reading *reading)
{
	struct selection *selection = &reading->selection;
	AUTO_FREE bool *focused = NULL;

	TRY(counter_choose(reading->trace, settings->counter, &samples->counter));
	TRY(find_focus(settings, reading->trace, &focused));
	selection->counter_from_one = samples->counter + 1;
	selection->mark_hidden = true;
	samples->profile.callees = settings->callers_of ? focused : NULL;
	samples->profile.callers = settings->callees_of ? focused : NULL;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(reading->trace, selection, ORDER_BY_THREAD, "reading");

	profile_samples(&samples->profile, stream);
	sample_table_init(table, &settings->layout, samples);
	return NULL;
}

static void make_syscall_table(struct table *table, size_t sort_column, struct reading *reading)
{
	CLEANUP(syscall_profile_deinit) struct syscall_profile profile = { 0 };
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = selection_stream_create(reading->trace, &reading->selection,
							      ORDER_BY_THREAD, "reading");

	profile_syscalls(&profile, stream);
	syscall_table_init(table, &profile, sort_column);
	if (!reading->trace->totals.syscalls)
		notice("%s has no system calls; 'weft record' takes them when run as root",
		       reading->trace->path);
}

static void print_json(const struct table *table, FILE *out, const struct report_settings *settings,
		       const struct sample_report *samples)
{
	static const char *const keys[] = {
		[VIEW_FUNCTIONS] = "functions",
		[VIEW_CALLERS] = "callers",
		[VIEW_CALLEES] = "callees",
		[VIEW_SYSCALLS] = "syscalls",
	};
	const struct trace *trace = samples->trace;
	const char *key = keys[settings->layout.view];

	fprintf(out, "{\n  \"complete\": %s,\n  \"lost\": %" PRIu64 ",\n",
		trace->damage ? "false" : "true", trace->totals.lost);
	if (settings->by == BY_SAMPLE) {
		// Those who read it expect rows of calls there.
		if (!trace->has_calls)
			fprintf(out, "  \"%s\": [],\n", key);
		sample_report_print_json(samples, out);
		key = "samples";
	}
	table_print_json(table, out, key);
	fputs("\n}\n", out);
}

static void print_table(const struct table *table, const struct screen *screen, size_t dropped)
{
	table_print(table, screen, "");
	if (dropped)
		screen_line(screen, STYLE_DIM, "(and %s more)", format_count(dropped).text);
}

// Also where they have no row, as their time is still in their callers'.
static void print_partial_note(const struct screen *screen, const struct reading *reading)
{
	struct partial_functions partial =
		find_partial_functions(reading->trace, reading->selection.window, NULL);

	if (!partial.count)
		return;
	fputc('\n', screen->file);
	screen_line(screen, STYLE_CYAN, "[partial]: %s %s; 'weft info' says %s.",
		    count_of(partial.count, "function was", "functions were").text,
		    partial_cause(partial), partial.thinned ? "which" : "when");
	screen_line(screen, STYLE_CYAN,
		    "Calls %s are not counted; their time is their callers' self time.",
		    partial.thinned ? "that are missing" : "made while one was off");
}

static void sample_report_deinit(struct sample_report *samples)
{
	sample_profile_deinit(&samples->profile);
}

static struct error *report(const struct report_settings *settings, struct reading *reading)
{
	CLEANUP(table_deinit) struct table table = { 0 };
	CLEANUP(sample_report_deinit) struct sample_report samples = { reading->trace };
	struct screen screen;

	if (settings->by == BY_SYSCALL)
		make_syscall_table(&table, settings->layout.sort_column, reading);
	else if (settings->by == BY_SAMPLE)
		TRY(make_sample_table(&table, &samples, settings, reading));
	else
		TRY(make_function_table(&table, settings, reading));

	size_t dropped = table_limit(&table, settings->limit);

	screen_open(&screen, settings->format == FORMAT_TABLE && !settings->no_pager);
	if (settings->format == FORMAT_JSON)
		print_json(&table, screen.file, settings, &samples);
	else if (settings->format == FORMAT_CSV)
		table_print_csv(&table, screen.file);
	else
		print_table(&table, &screen, dropped);
	if (settings->format == FORMAT_TABLE && settings->by == BY_FUNCTION)
		print_partial_note(&screen, reading);
	else if (settings->format == FORMAT_TABLE && settings->by == BY_SAMPLE)
		sample_report_print_note(&samples, &screen);
	return screen_close(&screen);
}

static struct error *settle_layout(struct report_settings *settings)
{
	struct report_layout *layout = &settings->layout;
	bool has_edges = settings->callers_of || settings->callees_of;

	if (settings->callers_of && settings->callees_of)
		return error_new("give --callers or --callees, not both");
	if (settings->counter && settings->by != BY_SAMPLE && settings->by != BY_DEFAULT)
		return error_new("--counter chooses among samples, so it goes with --by sample");
	if (settings->counter)
		settings->by = BY_SAMPLE;
	if (settings->by == BY_SYSCALL)
		layout->view = VIEW_SYSCALLS;
	if (layout->view == VIEW_SYSCALLS && (has_edges || layout->shows_source))
		return error_new("--by syscall takes none of --callers, --callees and --source; "
				 "-F FUNCTION keeps the system calls beneath a function");
	if (has_edges)
		layout->view = settings->callers_of ? VIEW_CALLERS : VIEW_CALLEES;
	return NULL;
}

static struct error *find_sort_column(struct report_settings *settings)
{
	static struct error *(*const finders[])(const char *, size_t *) = {
		[BY_FUNCTION] = report_table_find_column,
		[BY_SYSCALL] = syscall_table_find_column,
		[BY_SAMPLE] = sample_table_find_column,
	};

	return error_context(finders[settings->by](settings->sort, &settings->layout.sort_column),
			     "--sort");
}

static int run_report(struct invocation *call)
{
	struct report_settings settings = { BY_DEFAULT, .limit = UINT64_MAX, .sort = "total" };
	CLEANUP(reading_deinit) struct reading reading;

	reading_init(&reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;

	struct error *misuse = settle_layout(&settings);

	if (misuse)
		return command_misuse(call, misuse);
	if (!reading_open(&reading, call))
		return call->status;
	if (settings.by == BY_DEFAULT)
		settings.by = trace_has_only_samples(reading.trace) ? BY_SAMPLE : BY_FUNCTION;
	misuse = find_sort_column(&settings);
	if (misuse)
		return command_misuse(call, misuse);
	return reading_finish(&reading, call, report(&settings, &reading));
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went, by function or system call",
	.usage = "[options] [TRACE]",
	.description =
		"Shows where the time went: a row for each function, heaviest first.\n"
		"TOTAL includes callees and counts recursion once; SELF leaves callees out.\n"
		"RUN%, WAIT% and BLOCK% split TOTAL: on a CPU, waiting for one, and blocked.\n"
		"Filters choose which calls are counted, and never change a call's times.\n"
		"Of samples, TOTAL% and SELF% are shares of one counter's periods.",
	.most_operands = 1,
	.run = run_report,
};
