// Decides which of a query's conditions a scan takes on. SQLite still checks each of them, so a
// condition that is only partly understood costs time and never changes the result.
#pragma once

#include <sqlite3.h>

#include "sql/grouping.h"

enum {
	PLAN_CONDITIONS_MAX = 16,
};

struct plan {
	uint32_t columns;
	struct group_order order;
	struct {
		uint8_t column, op; // op is one of SQLITE_INDEX_CONSTRAINT_*
	} conditions[PLAN_CONDITIONS_MAX];
};

// For xBestIndex. The plan travels as `idxStr`.
void plan_choose(const struct table_schema *schema, size_t trace_count, sqlite3_index_info *info);
struct plan plan_from_text(const char *text);

// `values` are those of the plan's conditions.
struct row_filter plan_filter(const struct plan *plan, enum table_id table, sqlite3_value **values,
			      int count);
