// One column of the open row group: gathers values, and turns them into compressed pages.
// Every column may hold NULLs. Texts go through a dictionary, and integers become deltas.
#pragma once

#include <zstd.h>

#include "base/text_set.h"
#include "export/parquet/thrift.h"
#include "export/sink.h"

enum {
	PARQUET_PAGE_ROWS = 4096,
};

enum parquet_type {
	PARQUET_INTEGER, // signed, of 64 bits
	PARQUET_BOOLEAN, // put as the integer 0 or 1
	PARQUET_TEXT,
};

// What the columns of a file share.
struct parquet_pager {
	ZSTD_CCtx *zstd;
	struct buffer plain, compressed; // of one page
	size_t held;                     // the bytes of all pages and dictionaries that wait
};

struct parquet_column {
	const char *name;
	enum parquet_type type;
	struct parquet_pager *pager;

	// The open page.
	size_t count, null_count;
	size_t repeats; // so many of the first values equal the very first, and are not filled in
	uint64_t values[PARQUET_PAGE_ROWS];  // with no NULLs; for texts, numbers in the dictionary
	uint64_t defined[PARQUET_PAGE_ROWS]; // for each row 1, or 0 for NULL

	struct parquet_chunk {
		struct buffer pages;
		uint64_t rows, nulls, plain_size;
		int64_t least, most;
		struct text_set dictionary;
		VECTOR(uint32_t) keyed; // for each key, its text's number plus 1, or 0
	} chunk;
};

void parquet_column_init(struct parquet_column *column, const char *name, enum parquet_type type,
			 struct parquet_pager *pager);
void parquet_column_deinit(struct parquet_column *column);

static inline void parquet_put_integer(struct parquet_column *column, int64_t value)
{
	column->values[column->count++] = (uint64_t)value;
}

// Returns room for `count` integers or booleans, which the caller fills.
static inline uint64_t *parquet_put_integers(struct parquet_column *column, size_t count)
{
	column->count += count;
	return column->values + column->count - count;
}

// Puts the last value, which is no NULL, `count` more times. Most columns rarely change, and cost
// next to nothing this way.
void parquet_repeat(struct parquet_column *column, size_t count);

static inline void parquet_put_null(struct parquet_column *column)
{
	column->defined[column->count + column->null_count++] = 0;
}

// `text` must be valid UTF-8.
void parquet_put_text(struct parquet_column *column, const char *text);

// A text that is put with a key, which is a small number, can be put again by that alone.
void parquet_put_keyed(struct parquet_column *column, size_t key, const char *text);
void parquet_forget_keys(struct parquet_column *column);

// Puts nothing, and returns false, if the key is new or was forgotten with its row group.
static inline bool parquet_put_again(struct parquet_column *column, size_t key)
{
	if (key >= column->chunk.keyed.count || !column->chunk.keyed.items[key])
		return false;
	parquet_put_integer(column, column->chunk.keyed.items[key] - 1);
	return true;
}

void parquet_column_end_page(struct parquet_column *column);

// Writes the row group's pages, at `*offset` in the file, which it advances. Appends their
// ColumnChunk to `description`, and returns their size before compression.
uint64_t parquet_column_write(struct parquet_column *column, struct sink *sink, uint64_t *offset,
			      struct buffer *description);

// Appends its SchemaElement.
void parquet_column_describe(const struct parquet_column *column, struct buffer *out);
