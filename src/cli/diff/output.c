#include "cli/diff/output.h"

#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/wording.h"

#define NOTED_GROWTH 0.03 // in common

static const struct column program_columns[] = {
	{ "name", NULL, CELL_TEXT },
	{ "module", NULL, CELL_TEXT },
	{ "file", NULL, CELL_TEXT },
	{ "verdict", NULL, CELL_TEXT },
	{ "notable", NULL, CELL_FLAG },
	{ "change_percent", NULL, CELL_ID },
	{ "noise_percent", NULL, CELL_ID },
	{ "impact_ns", NULL, CELL_ID },
	{ "note", NULL, CELL_TEXT },
	{ "old_calls", NULL, CELL_COUNT },
	{ "old_total_ns", NULL, CELL_DURATION },
	{ "old_self_ns", NULL, CELL_DURATION },
	{ "old_p99_ns", NULL, CELL_DURATION },
	{ "new_calls", NULL, CELL_COUNT },
	{ "new_total_ns", NULL, CELL_DURATION },
	{ "new_self_ns", NULL, CELL_DURATION },
	{ "new_p99_ns", NULL, CELL_DURATION },
};

static const char *const headings[] = { "VERDICT", "CHANGE", "NOISE", "IMPACT",
					"CALLS",   "TOTAL",  "SELF",  "P99" };

static const char *note_of(const struct change *change)
{
	static const char *const obstacles[] = {
		[OBSTACLE_NONE] = "only a part was read",
		[OBSTACLE_PARTIAL] = "partial",
		[OBSTACLE_ENTRY_ONLY] = "entry only",
		[OBSTACLE_UNTRACED] = "traced in only one",
	};

	if (change->verdict == VERDICT_NOT_COMPARED)
		return obstacles[change->pair->obstacle];
	if (change->is_measured &&
	    (change->series[OLD]->has_folded_callees || change->series[NEW]->has_folded_callees))
		return "with unpaired callees";
	return change->has_few_calls ? "few calls" : NULL;
}

static uint64_t p99_of(struct call_series *series)
{
	return series->durations.count ? distribution_percentile(&series->durations, 99) : 0;
}

static void add_program_row(struct table *table, const struct change *change)
{
	table_add_text(table, change->pair->name);
	table_add_text(table, change->pair->module);
	table_add_text(table, change->pair->file);
	table_add_text(table, verdict_name(change->verdict));
	table_add_number(table, change->is_notable);
	table_add_number_if(table, change->is_measured, (uint64_t)llround(100 * change->growth));
	table_add_number_if(table, change->is_measured, (uint64_t)llround(100 * change->noise));
	table_add_number(table, (uint64_t)llround(change->impact_ns));
	table_add_text(table, note_of(change));
	for (enum side side = OLD; side < SIDES; side++) {
		struct call_series *series = change->series[side];

		table_add_number(table, series->calls);
		table_add_number(table, series->total_ns);
		table_add_number(table, series->self_ns);
		table_add_number_if(table, series->durations.count, p99_of(series));
	}
}

// "+20%", or "x12" where a percentage would be long.
static struct short_text format_growth(double growth)
{
	struct short_text result;

	if (growth >= 9)
		snprintf(result.text, sizeof(result.text), "x%.0f", growth + 1);
	else
		snprintf(result.text, sizeof(result.text), "%+ld%%", lround(100 * growth));
	return result;
}

static void add_formatted(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
static void add_formatted(struct table *table, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	table_add_text(table, text);
}

// The new figure, and how it differs from the old. What is gone shows the old.
static void add_figure(struct table *table, uint64_t old, uint64_t new,
		       struct short_text (*format)(uint64_t))
{
	if (old && new &&old != new)
		add_formatted(table, "%s %s", format(new).text,
			      format_growth((double)new / (double)old - 1).text);
	else
		table_add_text(table, old || new ? format(new ? new : old).text : "-");
}

static void add_people_row(struct table *table, const struct change *change)
{
	struct call_series *old = change->series[OLD], *new = change->series[NEW];
	const struct pair *pair = change->pair;
	const char *note = note_of(change);

	table_add_text(table, verdict_name(change->verdict));
	table_add_text(table, change->is_measured ? format_growth(change->growth).text : "-");
	if (change->is_measured)
		add_formatted(table, change->noise < 9 ? "%.0f%%" : "x%.0f",
			      change->noise < 9 ? 100 * change->noise : change->noise + 1);
	else
		table_add_text(table, "-");
	if (change->impact_ns != 0)
		add_formatted(table, "%c%s", change->impact_ns > 0 ? '+' : '-',
			      format_duration((uint64_t)llround(fabs(change->impact_ns))).text);
	else
		table_add_text(table, "-");
	add_figure(table, old->calls, new->calls, format_count);
	add_figure(table, old->total_ns, new->total_ns, format_duration);
	add_figure(table, old->self_ns, new->self_ns, format_duration);
	add_figure(table, p99_of(old), p99_of(new), format_duration);
	if (pair->has_namesake)
		add_formatted(table, "%s (%s)", pair->name, pair->file ?: pair->module);
	else
		table_add_text(table, pair->name);
	add_formatted(table, note ? "[%s]" : "%s", note ?: "");
}

// Returns how many rows --limit left out.
static size_t fill_table(struct table *table, const struct comparison *comparison,
			 const struct diff_layout *layout)
{
	bool is_for_people = layout->format == FORMAT_TABLE;
	size_t dropped = 0;

	table_init(table, program_columns, is_for_people ? 0 : ARRAY_LENGTH(program_columns));
	if (is_for_people) {
		for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
			VECTOR_PUSH(&table->columns, (struct column){ NULL, headings[i] });
		VECTOR_PUSH(&table->columns,
			    (struct column){ NULL, layout->by_syscall ? "SYSCALL" : "FUNCTION" });
		VECTOR_PUSH(&table->columns, (struct column){ NULL, "", CELL_TEXT, STYLE_CYAN });
	}
	VECTOR_FOR_EACH(change, &comparison->changes) {
		if (!change->is_notable && !layout->shows_all)
			break;
		if (table->order.count == layout->limit)
			dropped++;
		else if (is_for_people)
			add_people_row(table, change);
		else
			add_program_row(table, change);
	}
	return dropped;
}

static size_t count_minor(const struct comparison *comparison, enum verdict verdict)
{
	size_t count = 0;

	VECTOR_FOR_EACH(change, &comparison->changes)
		count += change->verdict == verdict && !change->is_notable;
	return count;
}

static void print_summary(const struct screen *screen, const struct comparison *comparison,
			  const struct diff_layout *layout)
{
	const char *one = layout->by_syscall ? "system call" : "function";
	const char *many = layout->by_syscall ? "system calls" : "functions";
	size_t minor = count_minor(comparison, VERDICT_NEW) + count_minor(comparison, VERDICT_GONE);
	size_t apart = count_minor(comparison, VERDICT_NOT_COMPARED);

	screen_line(screen, STYLE_DIM, "Compared %s: %s before and %s after%s.",
		    count_of(comparison->compared, one, many).text,
		    format_duration(comparison->own_ns[OLD]).text,
		    format_duration(comparison->own_ns[NEW]).text,
		    comparison->sets[OLD].uses_states ? ", without waits for a CPU" : "");
	if (comparison->witnesses >= 3 && fabs(comparison->common_growth) >= NOTED_GROWTH)
		screen_line(screen, STYLE_YELLOW,
			    "The typical %s moved by %s, which may be the machine or the build.",
			    one, format_growth(comparison->common_growth).text);
	if (comparison->excused)
		screen_line(screen, STYLE_YELLOW,
			    "%s slower by no more than the machine can explain; --steady counts "
			    "that as change.",
			    count_of(comparison->excused, "row is", "rows are").text);
	if (minor && !layout->shows_all)
		screen_line(screen, STYLE_DIM, "%s new or gone with little time; --all shows them.",
			    count_of(minor, "row is", "rows are").text);
	if (apart && !layout->shows_all)
		screen_line(screen, STYLE_CYAN, "%s could not be compared; --all says why.",
			    count_of(apart, one, many).text);
}

static void print_json(FILE *out, const struct table *table, const struct comparison *comparison,
		       struct trace *const traces[SIDES], const char *key, size_t failures)
{
	CLEANUP(table_deinit) struct table facts = { 0 };

	table_add_fact(&facts, "complete", CELL_FLAG, true,
		       !traces[OLD]->damage && !traces[NEW]->damage);
	table_add_fact(&facts, "lost", CELL_COUNT, true,
		       traces[OLD]->totals.lost + traces[NEW]->totals.lost);
	table_add_fact(&facts, "compared", CELL_COUNT, true, comparison->compared);
	table_add_fact(&facts, "not_compared", CELL_COUNT, true,
		       count_minor(comparison, VERDICT_NOT_COMPARED));
	table_add_fact(&facts, "counts_compared", CELL_FLAG, true, comparison->is_whole);
	table_add_fact(&facts, "old_own_ns", CELL_DURATION, true, comparison->own_ns[OLD]);
	table_add_fact(&facts, "new_own_ns", CELL_DURATION, true, comparison->own_ns[NEW]);
	table_add_fact(&facts, "common_percent", CELL_ID, comparison->witnesses,
		       (uint64_t)llround(100 * comparison->common_growth));
	table_add_fact(&facts, "excused", CELL_COUNT, true, comparison->excused);
	table_add_fact(&facts, "failures", CELL_COUNT, true, failures);
	fputs("{\n", out);
	table_print_json_members(&facts, out);
	fputs(",\n", out);
	table_print_json(table, out, key);
	fputs("\n}\n", out);
}

struct error *diff_print(const struct comparison *comparison, struct trace *const traces[SIDES],
			 const struct diff_layout *layout, size_t failures)
{
	CLEANUP(table_deinit) struct table table;
	size_t dropped = fill_table(&table, comparison, layout);
	struct screen screen;

	screen_open(&screen, layout->format == FORMAT_TABLE && !layout->no_pager);
	if (layout->format == FORMAT_JSON) {
		print_json(screen.file, &table, comparison, traces,
			   layout->by_syscall ? "syscalls" : "functions", failures);
	} else if (layout->format == FORMAT_CSV) {
		table_print_csv(&table, screen.file);
	} else {
		if (table.order.count)
			table_print(&table, &screen, "");
		if (dropped)
			screen_line(&screen, STYLE_DIM, "(and %s more)",
				    format_count(dropped).text);
		if (table.order.count || dropped)
			fputc('\n', screen.file);
		else if (comparison->compared)
			screen_line(&screen, STYLE_GREEN, "No change beyond noise.");
		print_summary(&screen, comparison, layout);
	}
	return screen_close(&screen);
}
