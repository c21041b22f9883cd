#include "cli/report/functions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/partial.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/options.h"
#include "cli/wording.h"

#define NO_CALLER_NAME "(no traced caller)"

enum {
	// Those that --sort takes.
	COLUMN_NAME,
	COLUMN_MODULE,
	COLUMN_CALLS,
	COLUMN_TOTAL,
	COLUMN_SELF,
	COLUMN_MIN,
	COLUMN_P50,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_UNFINISHED,
	COLUMN_FILE,
	COLUMN_LINE,
	COLUMN_RUNNING,
	COLUMN_RUNNABLE,
	COLUMN_BLOCKED,

	COLUMN_ENTRY_ONLY,
	COLUMN_OF,
	COLUMN_IN_PROGRESS,
	COLUMN_PARTIAL,
	COLUMN_PARTIAL_REASON,
	COLUMN_KERNEL,
	COLUMN_ERRORS, // --sort takes it too
	COLUMN_SELF_SHARE,
	COLUMN_RUNNING_SHARE,
	COLUMN_RUNNABLE_SHARE,
	COLUMN_BLOCKED_SHARE,
	COLUMN_SHOWN_MODULE,
	COLUMN_SHOWN_SOURCE,
	COLUMN_SHOWN_CALLER,
	COLUMN_SHOWN_FUNCTION,
	COLUMN_MARKS,
	COLUMNS,
};

// Programs get the name first. People get it last, as it may be long.
static const struct column columns[COLUMNS] = {
	[COLUMN_NAME] = { "name", NULL, CELL_TEXT },
	[COLUMN_MODULE] = { "module", NULL, CELL_TEXT },
	[COLUMN_CALLS] = { "calls", "CALLS", CELL_COUNT },
	[COLUMN_TOTAL] = { "total_ns", "TOTAL", CELL_DURATION },
	[COLUMN_SELF] = { "self_ns", "SELF", CELL_DURATION },
	[COLUMN_MIN] = { "min_ns", "MIN", CELL_DURATION },
	[COLUMN_P50] = { "p50_ns", "P50", CELL_DURATION },
	[COLUMN_P99] = { "p99_ns", "P99", CELL_DURATION },
	[COLUMN_MAX] = { "max_ns", "MAX", CELL_DURATION },
	[COLUMN_UNFINISHED] = { "unfinished", NULL, CELL_COUNT },
	[COLUMN_FILE] = { "file", NULL, CELL_TEXT },
	[COLUMN_LINE] = { "line", NULL, CELL_ID },
	[COLUMN_RUNNING] = { "running_ns", NULL, CELL_DURATION },
	[COLUMN_RUNNABLE] = { "runnable_ns", NULL, CELL_DURATION },
	[COLUMN_BLOCKED] = { "blocked_ns", NULL, CELL_DURATION },
	[COLUMN_ENTRY_ONLY] = { "entry_only", NULL, CELL_COUNT },
	[COLUMN_OF] = { NULL, NULL, CELL_TEXT },
	[COLUMN_IN_PROGRESS] = { "in_progress", NULL, CELL_COUNT },
	[COLUMN_PARTIAL] = { "partial", NULL, CELL_FLAG },
	[COLUMN_PARTIAL_REASON] = { "partial_reason", NULL, CELL_TEXT },
	[COLUMN_KERNEL] = { "kernel", NULL, CELL_FLAG },
	[COLUMN_ERRORS] = { "errors", NULL, CELL_COUNT },
	[COLUMN_SELF_SHARE] = { NULL, "SELF%", CELL_HUNDREDTHS },
	[COLUMN_RUNNING_SHARE] = { NULL, NULL, CELL_COUNT },
	[COLUMN_RUNNABLE_SHARE] = { NULL, NULL, CELL_COUNT },
	[COLUMN_BLOCKED_SHARE] = { NULL, NULL, CELL_COUNT },
	[COLUMN_SHOWN_MODULE] = { NULL, NULL, CELL_TEXT, STYLE_DIM },
	[COLUMN_SHOWN_SOURCE] = { NULL, NULL, CELL_TEXT, STYLE_DIM },
	[COLUMN_SHOWN_CALLER] = { NULL, NULL, CELL_TEXT },
	[COLUMN_SHOWN_FUNCTION] = { NULL, "FUNCTION", CELL_TEXT },
	[COLUMN_MARKS] = { NULL, "", CELL_TEXT, STYLE_CYAN },
};

struct row {
	struct tally *tally;
	// What the row is named for: the caller among callers, else the callee. May be NULL.
	const struct trace_function *subject;
	bool has_namesake;
	const char *partial_reason; // or NULL
};

struct error *report_table_find_column(const char *name, size_t *column)
{
	static const char *const names[] = {
		"name", "module",     "calls", "total", "self",    "min",      "p50",     "p99",
		"max",  "unfinished", "file",  "line",  "running", "runnable", "blocked", "errors",
	};

	for (size_t i = 0; i <= COLUMN_BLOCKED; i++)
		if (strcmp(name, columns[i].key) == 0)
			name = names[i];
	TRY(option_choose(strcmp(name, "function") ? name : "name", names, ARRAY_LENGTH(names),
			  column));
	if (*column > COLUMN_BLOCKED)
		*column = COLUMN_ERRORS;
	return NULL;
}

static const struct trace_function *function_at(const struct trace *trace, uint32_t function)
{
	return function == NO_FUNCTION ? NULL : &trace->functions.items[function];
}

static const char *name_of(const struct trace_function *function)
{
	return function ? function->name : NULL;
}

static const char *module_of(const struct trace *trace, const struct trace_function *function)
{
	return function ? trace->modules.items[function->module].name : NULL;
}

static bool is_kernel(const struct trace *trace, const struct trace_function *function)
{
	return function && trace->modules.items[function->module].is_kernel;
}

static void append(char **text, const char *mark)
{
	AUTO_FREE char *before = *text;

	*text = before ? xasprintf("%s [%s]", before, mark) : xasprintf("[%s]", mark);
}

static void append_count(char **text, uint64_t count, uint64_t calls, const char *what)
{
	if (!count)
		return;

	AUTO_FREE char *mark =
		count == calls ? xstrdup(what) : xasprintf("%s %s", format_count(count).text, what);

	append(text, mark);
}

static char *marks_of(const struct trace *trace, const struct row *row)
{
	const struct tally *tally = row->tally;
	char *marks = NULL;

	if (is_kernel(trace, &trace->functions.items[tally->function]))
		append(&marks, "kernel");
	if (row->has_namesake) {
		AUTO_FREE char *source = function_source(row->subject);

		append(&marks, module_of(trace, row->subject));
		if (source)
			append(&marks, source);
	}
	append_count(&marks, tally->errors, 0, "failed");
	append_count(&marks, tally->untimed, tally_calls(tally), "entry only");
	append_count(&marks, tally_unfinished(tally), tally_calls(tally), "unfinished");
	append_count(&marks, tally->in_progress, 0, "already in progress");
	if (!tally_calls(tally) && !tally->in_progress)
		append(&marks, "began earlier");
	if (row->partial_reason) {
		AUTO_FREE char *mark = xasprintf("partial: %s", row->partial_reason);

		append(&marks, mark);
	}
	return marks;
}

static void add_times(struct table *table, struct tally *tally)
{
	struct distribution *durations = &tally->durations;
	bool any = durations->count;

	table_add_number_if(table, tally_is_timed(tally), tally->total_ns);
	table_add_number_if(table, tally_is_timed(tally), tally->self_ns);
	table_add_number_if(table, any, durations->min);
	table_add_number_if(table, any, any ? distribution_percentile(durations, 50) : 0);
	table_add_number_if(table, any, any ? distribution_percentile(durations, 99) : 0);
	table_add_number_if(table, any, durations->max);
}

static void add_states(struct table *table, const struct tally *tally, bool known)
{
	table_add_number_if(table, known, tally_running_ns(tally));
	table_add_number_if(table, known, tally->waits.runnable_ns);
	table_add_number_if(table, known, tally->waits.blocked_ns);
}

static void add_state_shares(struct table *table, const struct tally *tally)
{
	const uint64_t parts_ns[] = { tally_running_ns(tally), tally->waits.runnable_ns,
				      tally->waits.blocked_ns };

	for (size_t i = 0; i < ARRAY_LENGTH(parts_ns); i++) {
		double share = tally->total_ns ? (double)parts_ns[i] / (double)tally->total_ns : 0;

		table_add_number_if(table, tally->total_ns, (uint64_t)lround(share * 100));
	}
}

static void add_row(struct table *table, const struct trace *trace, const struct row *row,
		    enum report_view view, double all_self_ns)
{
	const struct trace_function *subject = row->subject;
	struct tally *tally = row->tally;
	const char *caller = name_of(function_at(trace, tally->caller));
	const char *callee = name_of(function_at(trace, tally->function));
	double share = all_self_ns > 0 ? (double)tally->self_ns / all_self_ns : 0;
	AUTO_FREE char *source = function_source(subject);
	AUTO_FREE char *marks = marks_of(trace, row);

	table_add_text(table, name_of(subject));
	table_add_text(table, module_of(trace, subject));
	table_add_number(table, tally_calls(tally));
	add_times(table, tally);
	table_add_number(table, tally_unfinished(tally));
	table_add_text(table, subject ? subject->file : NULL);
	table_add_number_if(table, subject && subject->line, subject ? subject->line : 0);
	add_states(table, tally, tally_is_timed(tally) && trace_knows_states(trace));
	table_add_number(table, tally->untimed);
	table_add_text(table, view == VIEW_CALLERS ? callee : caller);
	table_add_number(table, tally->in_progress);
	table_add_number(table, row->partial_reason != NULL);
	table_add_text(table, row->partial_reason);
	table_add_number(table, is_kernel(trace, subject));
	table_add_number_if(table, tally->result, tally->errors);
	table_add_number_if(table, tally_is_timed(tally), (uint64_t)lround(share * 100 * 100));
	add_state_shares(table, tally);
	table_add_text(table, module_of(trace, subject));
	table_add_text(table, source);
	table_add_text(table, caller ? caller : NO_CALLER_NAME);
	table_add_text(table, callee);
	table_add_text(table, marks);
}

static void choose_columns(struct table *table, const struct report_layout *layout, bool has_states)
{
	struct column *chosen = table->columns.items;

	if (has_states) {
		chosen[COLUMN_RUNNING_SHARE].heading = "RUN%";
		chosen[COLUMN_RUNNABLE_SHARE].heading = "WAIT%";
		chosen[COLUMN_BLOCKED_SHARE].heading = "BLOCK%";
		// It makes room for them.
		if (layout->sort_column != COLUMN_MIN)
			chosen[COLUMN_MIN].heading = NULL;
	}
	if (layout->shows_source) {
		chosen[COLUMN_SHOWN_MODULE].heading = "MODULE";
		chosen[COLUMN_SHOWN_SOURCE].heading = "SOURCE";
	}
	if (layout->view != VIEW_FUNCTIONS) {
		chosen[COLUMN_OF].key = layout->view == VIEW_CALLERS ? "callee" : "caller";
		chosen[COLUMN_SELF_SHARE].heading = NULL;
		chosen[COLUMN_SHOWN_CALLER].heading = "CALLER";
		chosen[COLUMN_SHOWN_FUNCTION].heading = "CALLEE";
	}
}

static int compare_names(const struct row *a, const struct row *b)
{
	if (!a->subject || !b->subject)
		return !a->subject - !b->subject;
	return strcmp(a->subject->name, b->subject->name);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = compare_names(a, b);

	return order ? order : (a->tally > b->tally) - (a->tally < b->tally);
}

// An edge misses calls once either of its ends is off.
static const char *partial_reason_of(const struct trace *trace, struct time_window window,
				     const struct tally *tally)
{
	const struct trace_function *callee = function_at(trace, tally->function);
	const struct trace_function *caller = function_at(trace, tally->caller);

	if (function_is_partial(callee, window))
		return callee->partial.reason;
	return caller && function_is_partial(caller, window) ? caller->partial.reason : NULL;
}

// Returns the rows in order of name, which settles ties in every other column.
static struct row *make_rows(const struct trace *trace, struct time_window window,
			     struct profile *profile, enum report_view view)
{
	size_t count = profile->tallies.count;
	struct row *rows = xcalloc(count + 1, sizeof(*rows));

	for (size_t i = 0; i < count; i++) {
		struct tally *tally = &profile->tallies.items[i];

		rows[i].tally = tally;
		rows[i].partial_reason = partial_reason_of(trace, window, tally);
		rows[i].subject =
			function_at(trace, view == VIEW_CALLERS ? tally->caller : tally->function);
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 1; i < count; i++)
		if (rows[i - 1].subject != rows[i].subject &&
		    !compare_names(&rows[i - 1], &rows[i]))
			rows[i - 1].has_namesake = rows[i].has_namesake = true;
	return rows;
}

void report_table_init(struct table *table, const struct report_layout *layout,
		       const struct trace *trace, struct time_window window,
		       struct profile *profile)
{
	AUTO_FREE struct row *rows = make_rows(trace, window, profile, layout->view);
	double all_self_ns = 0;

	VECTOR_FOR_EACH(tally, &profile->tallies)
		all_self_ns += (double)tally->self_ns;
	table_init(table, columns, COLUMNS);
	choose_columns(table, layout, trace_knows_states(trace));
	for (size_t i = 0; i < profile->tallies.count; i++) {
		add_row(table, trace, &rows[i], layout->view, all_self_ns);
		// The table grows into the memory that this frees.
		distribution_deinit(&rows[i].tally->durations);
	}
	table_sort(table, layout->sort_column);
}
