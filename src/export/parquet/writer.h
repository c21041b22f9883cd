// Writes one flat table as a Parquet file, from front to back, so the output may be a pipe.
//
// Put as many values into each of `columns`, call `parquet_end_rows`, and so on.
#pragma once

#include "export/parquet/column.h"

enum {
	// A row group waits in memory, and ends at the first of these limits.
	PARQUET_GROUP_ROWS = 128 * PARQUET_PAGE_ROWS,
	PARQUET_GROUP_BYTES = 32 << 20,
};

struct parquet_writer {
	VECTOR(struct parquet_column) columns;
	struct parquet_pager pager;
	struct sink *sink;
	uint64_t offset;
	size_t group_rows;
	uint64_t rows;

	// The items of two lists in the footer.
	struct buffer groups, pairs;
	size_t group_count, pair_count;
};

// The writer must not move afterwards.
void parquet_writer_init(struct parquet_writer *writer, struct sink *sink);
void parquet_writer_deinit(struct parquet_writer *writer);

// Before the first row. `name` outlives the writer.
void parquet_add_column(struct parquet_writer *writer, const char *name, enum parquet_type type);

// Adds to the file's key-value metadata.
void parquet_add_pair(struct parquet_writer *writer, const char *key, const char *value);

// How many rows may be put before `parquet_end_rows`. It is never 0.
static inline size_t parquet_room(const struct parquet_writer *writer)
{
	return PARQUET_PAGE_ROWS - writer->group_rows % PARQUET_PAGE_ROWS;
}

void parquet_end_rows(struct parquet_writer *writer, size_t count);

// Writes the last rows and the footer. The caller then finishes the sink.
void parquet_finish(struct parquet_writer *writer);
