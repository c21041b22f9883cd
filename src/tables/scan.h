// What the cursor offers to each table, and asks of it.
#pragma once

#include "base/buffer.h"
#include "base/text_set.h"
#include "tables/tables.h"

#define COLUMN_BIT(column) (UINT32_C(1) << (column))

// A table reads one thread at a time.
struct table_scanner {
	struct table_schema schema;
	bool has_no_threads; // it is begun once, as if for the first
	// Returns the state for the other two, or NULL if the thread has no rows.
	void *(*begin)(struct row_cursor *cursor);
	// Adds a few rows, or none. Returns false when there are no more.
	bool (*step)(struct row_cursor *cursor, void *state);
	void (*end)(void *state);
};

extern const struct table_scanner calls_scanner, syscalls_scanner, sched_scanner, memory_scanner,
	threads_scanner, gaps_scanner, traces_scanner;

// Both count from 1, and are 0 until they are needed.
struct function_names {
	uint32_t name, module;
};

struct row_cursor {
	struct trace *trace;
	struct row_request request;
	const struct table_scanner *scanner;
	uint64_t origin_ns;
	uint32_t trace_name;

	uint32_t thread, next_thread;
	void *state;
	uint64_t tie_ns, ties;

	struct text_set names;
	VECTOR(size_t) name_sizes;
	struct map name_of_address;
	struct function_names *functions;

	VECTOR(struct row) rows;
	struct buffer texts; // of this batch, each with a NUL
};

static inline bool scan_wants(const struct row_cursor *cursor, uint32_t columns)
{
	return cursor->request.columns & columns;
}

static inline bool scan_holds_time(const struct row_cursor *cursor, uint64_t time_ns)
{
	return time_ns >= cursor->request.bounds.times.from_ns &&
	       time_ns < cursor->request.bounds.times.to_ns;
}

// To be called in time order, for every row that the bounds' times hold.
static inline uint64_t scan_take_tie(struct row_cursor *cursor, uint64_t time_ns)
{
	cursor->ties = time_ns == cursor->tie_ns ? cursor->ties + 1 : 0;
	cursor->tie_ns = time_ns;
	return cursor->ties;
}

// Fills in the trace, the thread and the time. The row lasts until the next is added.
static inline struct row *scan_add_row(struct row_cursor *cursor, uint64_t time_ns, uint64_t tie)
{
	VECTOR_RESERVE(&cursor->rows, cursor->rows.count + 1);

	struct row *row = &cursor->rows.items[cursor->rows.count++];

	row->nulls = 0;
	row->thread = cursor->thread;
	row->tie = tie;
	row->cells[cursor->scanner->schema.time_column] = (int64_t)(cursor->origin_ns + time_ns);
	row->cells[COLUMN_TRACE] = cursor->trace_name;
	if (!cursor->scanner->has_no_threads) {
		row->cells[COLUMN_PID] = cursor->trace->threads.items[cursor->thread].pid;
		row->cells[COLUMN_TID] = cursor->trace->threads.items[cursor->thread].tid;
	}
	return row;
}

static inline void row_put_if(struct row *row, unsigned column, bool known, uint64_t number)
{
	row->cells[column] = (int64_t)number;
	row->nulls |= (uint32_t)!known << column;
}

// Both number any bytes as a name. The second remembers the address, so the text must never change.
uint32_t scan_name(struct row_cursor *cursor, const char *text);
uint32_t scan_lasting_name(struct row_cursor *cursor, const char *text);

// The text must never change, and NULL gives a null.
void scan_put_name(struct row_cursor *cursor, struct row *row, unsigned column, const char *text);

// For text that is printable already.
void scan_put_text(struct row_cursor *cursor, struct row *row, unsigned column, const char *text);

// Makes a cell of what was added to `cursor->texts` since it had the size `start`.
void scan_end_text(struct row_cursor *cursor, struct row *row, unsigned column, size_t start);

void scan_name_function(struct row_cursor *cursor, uint32_t function);

// Here they count from 0.
static inline struct function_names scan_function(struct row_cursor *cursor, uint32_t function)
{
	const struct function_names *names = &cursor->functions[function];

	if (__builtin_expect(!names->name, 0))
		scan_name_function(cursor, function);
	return (struct function_names){ names->name - 1, names->module - 1 };
}
