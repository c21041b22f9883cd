// Lays out a profile as the table that `weft report` prints.
#pragma once

#include "analysis/profile.h"
#include "cli/table.h"

enum report_view {
	VIEW_FUNCTIONS,
	VIEW_CALLERS,
	VIEW_CALLEES,
	VIEW_SYSCALLS,
};

struct report_layout {
	enum report_view view;
	size_t sort_column;
	bool shows_source;
};

struct error *report_table_find_column(const char *name, size_t *column);

// Adds a row for each tally, using up its durations, and sorts the rows.
void report_table_init(struct table *table, const struct report_layout *layout,
		       const struct trace *trace, struct time_window window,
		       struct profile *profile);
