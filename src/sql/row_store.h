// Keeps runs of rows in a few bytes each: in memory, and past a limit in a file that has no name.
#pragma once

#include "base/buffer.h"
#include "sql/source.h"

// A row is packed as what differs from the one before it.
struct row_history {
	int64_t time;
	uint32_t trace, thread, nulls;
};

struct spilled_rows {
	uint64_t offset, size;
};

// All zeroes is the empty run. It is written to its end, and then read once.
struct row_run {
	struct buffer packed;
	VECTOR(struct spilled_rows) spilled;
	size_t spilled_taken;
	struct row_history written, read;
};

struct row_store {
	const struct table_schema *schema;
	uint32_t columns; // without the time, which is always kept
	size_t held, most_held;
	int fd; // or -1
	uint64_t file_size;
	struct buffer reading; // of the run that is being read
	size_t read_size;
};

// None of the columns may be of TYPE_TEXT.
void row_store_init(struct row_store *store, const struct table_schema *schema, uint32_t columns,
		    size_t memory);
void row_store_deinit(struct row_store *store);
void row_run_deinit(struct row_run *run);

void row_store_add(struct row_store *store, struct row_run *run, const struct row_batch *batch,
		   const struct row *row);

static inline bool row_store_is_full(const struct row_store *store)
{
	return store->held > store->most_held;
}

// Moves what the run holds in memory to the file.
struct error *row_store_spill(struct row_store *store, struct row_run *run);

// Unpacks rows of one trace, and sets the batch's count and trace. Names are then the query's. A
// run must be read until it gives no rows before another is.
struct error *row_store_take(struct row_store *store, struct row_run *run, struct row *rows,
			     size_t room, struct row_batch *batch);
