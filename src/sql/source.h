// One table's rows from all traces of a query.
#pragma once

#include "base/text_set.h"
#include "sql/trace_set.h"
#include "tables/tables.h"

// What all scans of a query share.
struct query_data {
	struct trace_set *traces;
	const struct selection *selection;
	// Of every trace. They outlast the query, so SQLite need not copy them.
	struct text_set names;
	VECTOR(size_t) name_sizes;
	struct error *failure; // of a scan, of which SQLite passes on only a number
};

void query_data_deinit(struct query_data *data);

// It may let through rows that the query rejects, but holds none back that it wants.
struct row_filter {
	enum table_id table;
	uint32_t columns;
	int64_t earliest, latest; // as the time column shows them; both are included
	bool has_pid, has_tid;
	int64_t pid, tid;
	char *trace, *name; // or NULL
};

void row_filter_deinit(struct row_filter *filter);

// It lasts until the next is taken.
struct row_batch {
	const struct row *rows;
	size_t count;
	uint32_t trace;
	const uint32_t *names;           // from a cell to the number among the query's; or NULL
	const struct row_cursor *cursor; // for cells of TYPE_TEXT
};

static inline uint32_t batch_name(const struct row_batch *batch, int64_t cell)
{
	return batch->names ? batch->names[cell] : (uint32_t)cell;
}

struct row_source {
	// An empty batch is the end.
	struct error *(*next)(struct row_source *source, struct row_batch *batch);
	void (*destroy)(struct row_source *source);
};

static inline void row_source_destroy(struct row_source *source)
{
	source->destroy(source);
}
DEFINE_AUTO_DESTROY(row_source)

// Both arguments must outlive it.
struct row_source *row_source_create(struct query_data *data, const struct row_filter *filter);
