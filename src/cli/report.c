#include <inttypes.h>

#include "analysis/function_set.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/report_table.h"

struct report_settings {
	struct report_layout layout;
	enum table_format format;
	uint64_t limit;
	const char *callers_of, *callees_of;
	bool no_pager;
};

#define SETTING(field) offsetof(struct report_settings, field)

static struct error *option_by(void *field, const char *text)
{
	static const char *const names[] = { "function" };
	size_t index;

	return option_choose(text, names, ARRAY_LENGTH(names), &index);
}

static const struct option_spec specs[] = {
	{ 's', "sort", "COLUMN",
	  "total (the default), self, calls, min, p50, p99, max, unfinished, name, module, file or "
	  "line",
	  option_report_sort, SETTING(layout.sort_column) },
	{ 'n', "limit", "ROWS", "show only the first rows", option_count, SETTING(limit) },
	{ 0, "callers", "FUNCTION", "a row for each caller of FUNCTION", option_text,
	  SETTING(callers_of) },
	{ 0, "callees", "FUNCTION", "a row for each function that FUNCTION calls", option_text,
	  SETTING(callees_of) },
	{ 0, "by", "WHAT", "what a row stands for: function", option_by, 0 },
	{ 0, "source", NULL, "also show module, file and line in the table", option_flag,
	  SETTING(layout.shows_source) },
	{ 0, "format", "FORMAT", "table (the default), json or csv", option_table_format,
	  SETTING(format) },
	{ 0, "no-pager", NULL, "write straight to the terminal", option_flag, SETTING(no_pager) },
};

static struct error *make_profile(struct profile *profile, const struct report_settings *settings,
				  struct reading *reading)
{
	struct trace *trace = reading->trace;
	const char *focus = settings->callers_of ? settings->callers_of : settings->callees_of;

	if (focus && !pattern_names_a_function(trace, focus))
		return error_remedy(error_new("'%s' matches no function that was called in %s",
					      focus, trace->path),
				    "'weft report' lists them; a glob such as '*%s*' also serves",
				    focus);

	reading->selection.mark_hidden = true;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &reading->selection, ORDER_BY_THREAD, "reading");
	AUTO_FREE bool *focused = focus ? function_set_create(trace, &focus, 1) : NULL;

	if (settings->callers_of)
		profile_edges(profile, stream, NULL, focused);
	else if (settings->callees_of)
		profile_edges(profile, stream, focused, NULL);
	else
		profile_functions(profile, stream, trace->functions.count);
	return NULL;
}

static void print_json(const struct table *table, FILE *out, const struct trace *trace,
		       enum report_view view)
{
	static const char *const keys[] = {
		[VIEW_FUNCTIONS] = "functions",
		[VIEW_CALLERS] = "callers",
		[VIEW_CALLEES] = "callees",
	};

	fprintf(out, "{\n  \"complete\": %s,\n  \"lost\": %" PRIu64 ",\n",
		trace->damage ? "false" : "true", trace->totals.lost);
	table_print_json(table, out, keys[view]);
	fputs("\n}\n", out);
}

static void print_table(const struct table *table, const struct screen *screen, size_t dropped)
{
	table_print(table, screen, "");
	if (dropped)
		screen_line(screen, STYLE_DIM, "(and %s more)", format_count(dropped).text);
}

static struct error *report(const struct report_settings *settings, struct reading *reading)
{
	CLEANUP(profile_deinit) struct profile profile = { 0 };
	CLEANUP(table_deinit) struct table table = { 0 };
	struct screen screen;

	TRY(make_profile(&profile, settings, reading));
	report_table_init(&table, &settings->layout, reading->trace, &profile);

	size_t dropped = table_limit(&table, settings->limit);

	screen_open(&screen, settings->format == FORMAT_TABLE && !settings->no_pager);
	if (settings->format == FORMAT_JSON)
		print_json(&table, screen.file, reading->trace, settings->layout.view);
	else if (settings->format == FORMAT_CSV)
		table_print_csv(&table, screen.file);
	else
		print_table(&table, &screen, dropped);
	return screen_close(&screen);
}

static int run_report(struct invocation *call)
{
	struct report_settings settings = { .limit = UINT64_MAX };
	CLEANUP(reading_deinit) struct reading reading;

	report_layout_init(&settings.layout);
	reading_init(&reading);

	const struct option_group groups[] = { OPTION_GROUP("Options", specs, &settings),
					       reading_options(&reading) };

	if (!command_parse(call, groups, ARRAY_LENGTH(groups)))
		return call->status;
	if (settings.callers_of && settings.callees_of)
		return command_misuse(call, error_new("give --callers or --callees, not both"));
	if (settings.callers_of || settings.callees_of)
		settings.layout.view = settings.callers_of ? VIEW_CALLERS : VIEW_CALLEES;
	if (!reading_open(&reading, call))
		return call->status;
	return reading_finish(&reading, call, report(&settings, &reading));
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went, by function",
	.usage = "[options] [TRACE]",
	.description =
		"Shows where the time went: a row for each function, heaviest first.\n"
		"TOTAL includes callees and counts recursion once; SELF leaves callees out.\n"
		"Filters choose which calls are counted, and never change a call's times.",
	.most_operands = 1,
	.run = run_report,
};
