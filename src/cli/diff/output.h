// A comparison, printed for people, as JSON or as CSV.
#pragma once

#include "analysis/diff/comparison.h"
#include "cli/table.h"

struct diff_layout {
	enum table_format format;
	uint64_t limit;
	bool shows_all;
	bool by_syscall;
	bool no_pager;
};

// `failures` is how many rows are over --fail-over.
struct error *diff_print(const struct comparison *comparison, struct trace *const traces[SIDES],
			 const struct diff_layout *layout, size_t failures);
