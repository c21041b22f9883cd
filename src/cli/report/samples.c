#include "cli/report/samples.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/counters.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/wording.h"

#define NO_CALLER_NAME "(no sampled caller)"

enum {
	// Those that --sort takes.
	COLUMN_NAME,
	COLUMN_MODULE,
	COLUMN_TOTAL_PERIOD,
	COLUMN_SELF_PERIOD,
	COLUMN_FILE,
	COLUMN_LINE,

	COLUMN_TOTAL_SHARE,
	COLUMN_SELF_SHARE,
	COLUMN_TOTAL_SAMPLES, // --sort takes it too
	COLUMN_SELF_SAMPLES,
	COLUMN_KERNEL,
	COLUMN_COUNTER,
	COLUMN_OF,
	COLUMN_SHOWN_MODULE,
	COLUMN_SHOWN_SOURCE,
	COLUMN_SHOWN_CALLER,
	COLUMN_SHOWN_FUNCTION,
	COLUMN_MARKS,
	COLUMNS,
};

// Programs get the name first, and people last, as in the table of calls.
static const struct column columns[COLUMNS] = {
	[COLUMN_NAME] = { "name", NULL, CELL_TEXT },
	[COLUMN_MODULE] = { "module", NULL, CELL_TEXT },
	[COLUMN_TOTAL_PERIOD] = { "total_period", NULL, CELL_COUNT },
	[COLUMN_SELF_PERIOD] = { "self_period", NULL, CELL_COUNT },
	[COLUMN_FILE] = { "file", NULL, CELL_TEXT },
	[COLUMN_LINE] = { "line", NULL, CELL_ID },
	[COLUMN_TOTAL_SHARE] = { "total_percent", "TOTAL%", CELL_HUNDREDTHS },
	[COLUMN_SELF_SHARE] = { "self_percent", "SELF%", CELL_HUNDREDTHS },
	[COLUMN_TOTAL_SAMPLES] = { "total_samples", "SAMPLES", CELL_COUNT },
	[COLUMN_SELF_SAMPLES] = { "self_samples", "SELF", CELL_COUNT },
	[COLUMN_KERNEL] = { "kernel", NULL, CELL_FLAG },
	[COLUMN_COUNTER] = { "counter", NULL, CELL_TEXT },
	[COLUMN_OF] = { NULL, NULL, CELL_TEXT },
	[COLUMN_SHOWN_MODULE] = { NULL, "MODULE", CELL_TEXT, STYLE_DIM },
	[COLUMN_SHOWN_SOURCE] = { NULL, NULL, CELL_TEXT, STYLE_DIM },
	[COLUMN_SHOWN_CALLER] = { NULL, NULL, CELL_TEXT },
	[COLUMN_SHOWN_FUNCTION] = { NULL, "FUNCTION", CELL_TEXT },
	[COLUMN_MARKS] = { NULL, "", CELL_TEXT, STYLE_CYAN },
};

struct error *sample_table_find_column(const char *name, size_t *column)
{
	static const char *const names[] = { "name", "module", "total",  "self",
					     "file", "line",   "samples" };

	for (size_t i = 0; i <= COLUMN_LINE; i++)
		if (strcmp(name, columns[i].key) == 0)
			name = names[i];
	TRY(option_choose(strcmp(name, "function") ? name : "name", names, ARRAY_LENGTH(names),
			  column));
	if (*column > COLUMN_LINE)
		*column = COLUMN_TOTAL_SAMPLES;
	return NULL;
}

static void add_share(struct table *table, uint64_t period, uint64_t all)
{
	table_add_number_if(table, all,
			    all ? (uint64_t)lround((double)period / (double)all * 100 * 100) : 0);
}

static void add_row(struct table *table, const struct sample_report *report,
		    const struct sample_row *row, enum report_view view)
{
	static const struct trace_function nobody = { 0 };
	static const struct trace_module nowhere = { 0 };
	const struct trace *trace = report->trace;
	const struct trace_function *callee = &trace->functions.items[row->function];
	const struct trace_function *caller =
		row->caller == NO_SAMPLED_CALLER ? &nobody : &trace->functions.items[row->caller];
	const struct trace_function *subject = view == VIEW_CALLERS ? caller : callee;
	const struct trace_module *module =
		subject == &nobody ? &nowhere : &trace->modules.items[subject->module];
	AUTO_FREE char *source = function_source(subject);

	table_add_text(table, subject->name);
	table_add_text(table, module->name);
	table_add_number(table, row->total.period);
	table_add_number(table, row->self.period);
	table_add_text(table, subject->file);
	table_add_number_if(table, subject->line, subject->line);
	add_share(table, row->total.period, report->profile.all.period);
	add_share(table, row->self.period, report->profile.all.period);
	table_add_number(table, row->total.samples);
	table_add_number(table, row->self.samples);
	table_add_number(table, module->is_kernel);
	table_add_text(table, trace->counters.items[report->counter].name);
	table_add_text(table, view == VIEW_CALLERS ? callee->name : caller->name);
	table_add_text(table, module->name);
	table_add_text(table, source);
	table_add_text(table, caller->name ?: NO_CALLER_NAME);
	table_add_text(table, callee->name);
	table_add_text(table, trace_function_is_kernel(trace, row->function) ? "[kernel]" : NULL);
}

void sample_table_init(struct table *table, const struct report_layout *layout,
		       const struct sample_report *report)
{
	table_init(table, columns, COLUMNS);

	struct column *chosen = table->columns.items;

	if (layout->shows_source)
		chosen[COLUMN_SHOWN_SOURCE].heading = "SOURCE";
	if (layout->view != VIEW_FUNCTIONS) {
		chosen[COLUMN_OF].key = layout->view == VIEW_CALLERS ? "callee" : "caller";
		chosen[COLUMN_SHOWN_CALLER].heading = "CALLER";
		chosen[COLUMN_SHOWN_FUNCTION].heading = "CALLEE";
	}
	VECTOR_FOR_EACH(row, &report->profile.rows)
		add_row(table, report, row, layout->view);
	table_sort(table, COLUMN_NAME);
	table_sort(table, layout->sort_column);
}

void sample_report_print_json(const struct sample_report *report, FILE *out)
{
	const struct trace *trace = report->trace;
	const struct sample_profile *profile = &report->profile;
	const char *separator = "";

	fputs("  \"counter\": ", out);
	text_write_json(out, trace->counters.items[report->counter].name);
	fputs(",\n  \"other_counters\": [", out);
	for (uint32_t i = 0; i < trace->counters.count; i++) {
		if (i == report->counter || !trace->by_counter[i].samples)
			continue;
		fputs(separator, out);
		text_write_json(out, trace->counters.items[i].name);
		separator = ", ";
	}
	fprintf(out,
		"],\n  \"total_samples\": %" PRIu64 ",\n  \"total_period\": %" PRIu64
		",\n  \"truncated_stacks\": %" PRIu64 ",\n",
		profile->all.samples, profile->all.period, profile->truncated_stacks);
}

void sample_report_print_note(const struct sample_report *report, const struct screen *screen)
{
	const struct trace_counter *counter = &report->trace->counters.items[report->counter];
	const struct sample_profile *profile = &report->profile;
	AUTO_FREE char *others = counters_describe(report->trace, report->counter);

	fputc('\n', screen->file);
	screen_line(screen, STYLE_PLAIN, "100%% is %s of '%s', which stand%s for %s.",
		    count_of(profile->all.samples, "sample", "samples").text, counter->name,
		    profile->all.samples == 1 ? "s" : "",
		    counter->counts_time ? format_duration(profile->all.period).text
					 : count_of(profile->all.period, "event", "events").text);
	if (others)
		screen_line(screen, STYLE_CYAN, "--counter shows the others: %s.", others);
	if (profile->truncated_stacks)
		screen_line(screen, STYLE_YELLOW,
			    "%s truncated, so the totals of outer functions may be too low.",
			    count_of(profile->truncated_stacks, "stack is", "stacks are").text);
}
