// Lays out a profile of samples as the table that `weft report --by sample` prints.
#pragma once

#include "analysis/sample_profile.h"
#include "cli/report/functions.h"

struct sample_report {
	const struct trace *trace; // with `by_counter` filled in
	uint32_t counter;
	struct sample_profile profile;
};

struct error *sample_table_find_column(const char *name, size_t *column);

// Adds the profile's rows, and sorts them.
void sample_table_init(struct table *table, const struct report_layout *layout,
		       const struct sample_report *report);

// These two say what the table is of. The first prints members of a top-level object, with a comma
// after each.
void sample_report_print_json(const struct sample_report *report, FILE *out);
void sample_report_print_note(const struct sample_report *report, const struct screen *screen);
