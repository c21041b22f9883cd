#include "sql/source.h"

#include "base/memory.h"
#include "trace/format.h"

struct trace_source {
	struct row_source source;
	struct query_data *data;
	const struct row_filter *filter;
	uint32_t trace, next_trace;
	struct row_cursor *cursor; // while `trace` is acquired
	VECTOR(uint32_t) names;
};

void query_data_deinit(struct query_data *data)
{
	text_set_deinit(&data->names);
	VECTOR_DEINIT(&data->name_sizes);
	error_free(data->failure);
}

void row_filter_deinit(struct row_filter *filter)
{
	free(TAKE(filter->trace));
	free(TAKE(filter->name));
}

static struct time_window times_in_trace(const struct row_filter *filter, uint64_t origin_ns)
{
	// An origin that makes no sense has wrapped the times around.
	if (origin_ns > TIME_NS_MAX)
		return WHOLE_TRACE;

	int64_t origin = (int64_t)origin_ns;

	return (struct time_window){
		filter->earliest > origin ? (uint64_t)(filter->earliest - origin) : 0,
		filter->latest >= origin ? (uint64_t)(filter->latest - origin) + 1 : 0,
	};
}

static void open_trace(struct trace_source *rows)
{
	const struct row_filter *filter = rows->filter;
	struct query_data *data = rows->data;

	if (filter->trace && strcmp(filter->trace, trace_set_name(data->traces, rows->trace)) != 0)
		return;

	struct trace *trace = trace_set_acquire(data->traces, rows->trace);
	struct row_request request = row_request_all(filter->table, data->selection);

	if (!trace)
		return;
	if (table_schema(filter->table)->time_column)
		request.bounds.times =
			times_in_trace(filter, selection_time_origin(data->selection, trace));
	request.bounds.has_pid = filter->has_pid;
	request.bounds.pid = filter->pid;
	request.bounds.has_tid = filter->has_tid;
	request.bounds.tid = filter->tid;
	request.bounds.name = filter->name;
	request.columns = filter->columns;
	request.may_leap = true;
	rows->cursor = row_cursor_create(trace, &request);
	rows->names.count = 0;
}

static void close_trace(struct trace_source *rows)
{
	if (!rows->cursor)
		return;
	row_cursor_destroy(TAKE(rows->cursor));
	trace_set_release(rows->data->traces, rows->trace);
}

static void share_names(struct trace_source *rows)
{
	struct query_data *data = rows->data;

	for (size_t i = rows->names.count; i < row_cursor_name_count(rows->cursor); i++) {
		struct cell_text name = row_cursor_name(rows->cursor, i);
		uint32_t number = text_set_add(&data->names, name.text);

		if (number == data->name_sizes.count)
			VECTOR_PUSH(&data->name_sizes, name.size);
		VECTOR_PUSH(&rows->names, number);
	}
}

static struct error *next_rows(struct row_source *source, struct row_batch *batch)
{
	struct trace_source *rows = (struct trace_source *)source;

	*batch = (struct row_batch){ 0 };
	while (!rows->cursor || !(batch->count = row_cursor_next(rows->cursor, &batch->rows))) {
		close_trace(rows);
		if (rows->next_trace == trace_set_count(rows->data->traces) ||
		    rows->filter->earliest > rows->filter->latest)
			return NULL;
		rows->trace = rows->next_trace++;
		open_trace(rows);
	}
	share_names(rows);
	batch->trace = rows->trace;
	batch->names = rows->names.items;
	batch->cursor = rows->cursor;
	return NULL;
}

static void destroy_rows(struct row_source *source)
{
	struct trace_source *rows = (struct trace_source *)source;

	close_trace(rows);
	VECTOR_DEINIT(&rows->names);
	free(rows);
}

struct row_source *row_source_create(struct query_data *data, const struct row_filter *filter)
{
	struct trace_source *rows = NEW(struct trace_source);

	*rows = (struct trace_source){ { next_rows, destroy_rows }, data, filter };
	return &rows->source;
}
