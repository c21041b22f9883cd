// A trace as tables, which docs/sql.md describes. Every engine and format takes its rows from here.
//
//	struct row_request request = row_request_all(TABLE_CALLS, &selection);
//	AUTO_DESTROY(row_cursor) struct row_cursor *cursor = row_cursor_create(trace, &request);
//	const struct row *rows;
//
//	for (size_t count; (count = row_cursor_next(cursor, &rows));)
//		...
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/selection.h"

enum table_id {
	TABLE_CALLS,
	TABLE_SYSCALLS,
	TABLE_SCHED,
	TABLE_MEMORY,
	TABLE_THREADS,
	TABLE_GAPS,
	TABLE_TRACES,
	TABLES,
};

enum {
	TABLE_COLUMNS_MAX = 20,
	// Every table begins with `trace`, and all but `traces` go on with the next two.
	COLUMN_TRACE = 0,
	COLUMN_PID = 1,
	COLUMN_TID = 2,
};

// All text is printable UTF-8, as `text_printable` makes it.
enum column_type {
	TYPE_INTEGER, // of 64 bits, signed
	TYPE_BOOLEAN, // 0 or 1
	// Text with few values. The cell numbers it: from 0 with no holes, among all the names of
	// the cursor, and equal texts have equal numbers. The text lasts as long as the cursor.
	TYPE_NAME,
	TYPE_TEXT, // lasts as long as the batch
};

struct table_column {
	const char *name;
	enum column_type type;
	bool nullable;
};

struct table_schema {
	const char *name;
	const struct table_column *columns;
	unsigned column_count;
	// The columns that bounds apply to, or 0 if there is none.
	unsigned time_column, name_column;
};

const struct table_schema *table_schema(enum table_id table);

// Returns TABLES if there is none.
enum table_id table_named(const char *name);

// Bounds choose whole rows and change none, so disjoint bounds share out a table exactly. A row
// with no time counts as being at 0, and one with no thread as being of the first.
struct row_bounds {
	struct time_window times;          // from the trace's start, even with `wall_clock`
	uint32_t first_thread, end_thread; // of the trace's threads, without the end
	bool has_pid, has_tid;
	int64_t pid, tid;
	const char *name; // as in the cell; or NULL
};

struct row_request {
	enum table_id table;
	const struct selection *selection; // clips rows, as `report` clips calls
	struct row_bounds bounds;
	uint32_t columns; // a bit for each that is wanted; the others' cells may hold anything
	// A call that outlasts the bounds may be ended without reading the chunks in between.
	// Damage inside those goes unnoticed, so the call is whole where a full scan would give two
	// parts.
	bool may_leap;
};

// Every row and column that the selection leaves.
struct row_request row_request_all(enum table_id table, const struct selection *selection);

struct row {
	uint32_t nulls; // a bit for each column
	// With the time, these tell a row from all others of its table, whatever the bounds.
	uint32_t thread;
	uint64_t tie;
	int64_t cells[TABLE_COLUMNS_MAX];
};

static inline bool row_is_null(const struct row *row, unsigned column)
{
	return row->nulls >> column & 1;
}

struct cell_text {
	const char *text; // it ends in a NUL
	size_t size;
};

// The trace, the selection and the bounds' name must outlive the cursor. Rows come thread by
// thread. Damage that is met shows in the trace afterwards, as with any stream.
struct row_cursor *row_cursor_create(struct trace *trace, const struct row_request *request);
void row_cursor_destroy(struct row_cursor *cursor);
DEFINE_AUTO_DESTROY(row_cursor)

// Returns how many rows `*rows` holds, 0 at the end. They last until the next call.
size_t row_cursor_next(struct row_cursor *cursor, const struct row **rows);

// Of a cell of TYPE_NAME or TYPE_TEXT that is not null.
struct cell_text row_cursor_text(const struct row_cursor *cursor, const struct row *row,
				 unsigned column);

// How many names there are so far, and each by its number.
size_t row_cursor_name_count(const struct row_cursor *cursor);
struct cell_text row_cursor_name(const struct row_cursor *cursor, size_t number);
