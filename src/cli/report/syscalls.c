#include "cli/report/syscalls.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/options.h"

// Programs get the name first, and people last, as in the table of functions.
static const struct column columns[] = {
	{ "name", NULL, CELL_TEXT },         { "calls", "CALLS", CELL_COUNT },
	{ "errors", "ERRORS", CELL_COUNT },  { "total_ns", "TOTAL", CELL_DURATION },
	{ "min_ns", "MIN", CELL_DURATION },  { "p50_ns", "P50", CELL_DURATION },
	{ "p99_ns", "P99", CELL_DURATION },  { "max_ns", "MAX", CELL_DURATION },
	{ "unfinished", NULL, CELL_COUNT },  { "abi", NULL, CELL_TEXT },
	{ NULL, "TOTAL%", CELL_HUNDREDTHS }, { NULL, "SYSCALL", CELL_TEXT },
	{ NULL, "", CELL_TEXT, STYLE_CYAN },
};

struct error *syscall_table_find_column(const char *name, size_t *column)
{
	static const char *const names[] = { "name", "calls", "errors", "total",     "min",
					     "p50",  "p99",   "max",    "unfinished" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(name, columns[i].key) == 0)
			name = names[i];
	return option_choose(strcmp(name, "syscall") ? name : "name", names, ARRAY_LENGTH(names),
			     column);
}

static char *marks_of(const struct syscall_tally *tally)
{
	const char *abi = abi_is_32_bit(tally->abi) ? "[32-bit] " : "";

	if (!tally->calls)
		return xasprintf("%s[began earlier]", abi);
	if (tally->unfinished == tally->calls)
		return xasprintf("%s[unfinished]", abi);
	if (tally->unfinished)
		return xasprintf("%s[%s unfinished]", abi, format_count(tally->unfinished).text);
	return xstrdup(*abi ? "[32-bit]" : "");
}

static void add_row(struct table *table, struct syscall_tally *tally, double all_ns)
{
	double share = all_ns > 0 ? (double)tally->total_ns / all_ns : 0;
	AUTO_FREE char *marks = marks_of(tally);

	table_add_text(table, tally->name.text);
	table_add_number(table, tally->calls);
	table_add_number(table, tally->errors);
	table_add_number(table, tally->total_ns);
	table_add_number(table, tally->durations.min);
	table_add_number(table, distribution_percentile(&tally->durations, 50));
	table_add_number(table, distribution_percentile(&tally->durations, 99));
	table_add_number(table, tally->durations.max);
	table_add_number(table, tally->unfinished);
	table_add_text(table, abi_name(tally->abi));
	table_add_number(table, (uint64_t)lround(share * 100 * 100));
	table_add_text(table, tally->name.text);
	table_add_text(table, marks);
}

void syscall_table_init(struct table *table, struct syscall_profile *profile, size_t sort_column)
{
	double all_ns = 0;

	VECTOR_FOR_EACH(tally, &profile->tallies)
		all_ns += (double)tally->total_ns;
	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(tally, &profile->tallies)
		add_row(table, tally, all_ns);
	table_sort(table, sort_column);
}
