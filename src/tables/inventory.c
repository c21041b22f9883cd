// The small tables, which say what the traces hold and what they lack.
#include "base/memory.h"
#include "tables/approach.h"

enum {
	THREAD_NAME = COLUMN_TID + 1,
	THREAD_END,
};

static const struct table_column thread_columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[COLUMN_PID] = { "pid", TYPE_INTEGER },
	[COLUMN_TID] = { "tid", TYPE_INTEGER },
	[THREAD_NAME] = { "name", TYPE_NAME, .nullable = true },
	[THREAD_END] = { "end_ns", TYPE_INTEGER },
};

static void *begin_one_row(struct row_cursor *cursor)
{
	return scan_holds_time(cursor, 0) ? cursor : NULL;
}

static void end_one_row(void *state)
{
}

static bool add_thread(struct row_cursor *cursor, void *state)
{
	struct row *row = scan_add_row(cursor, 0, 0);
	uint64_t end_ns = thread_stream_end_ns(cursor->trace, cursor->thread, WHOLE_TRACE);

	scan_put_name(cursor, row, THREAD_NAME, cursor->trace->threads.items[cursor->thread].name);
	row->cells[THREAD_END] = (int64_t)(cursor->origin_ns + end_ns);
	return false;
}

const struct table_scanner threads_scanner = {
	.schema = { "threads", thread_columns, ARRAY_LENGTH(thread_columns) },
	.begin = begin_one_row,
	.step = add_thread,
	.end = end_one_row,
};

enum {
	GAP_TIME = COLUMN_TID + 1,
	GAP_LOST,
	GAP_REASON,
};

static const struct table_column gap_columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[COLUMN_PID] = { "pid", TYPE_INTEGER },
	[COLUMN_TID] = { "tid", TYPE_INTEGER },
	[GAP_TIME] = { "time_ns", TYPE_INTEGER },
	[GAP_LOST] = { "lost", TYPE_INTEGER, .nullable = true },
	[GAP_REASON] = { "reason", TYPE_NAME, .nullable = true },
};

// Only reading a chunk tells whether it is damaged.
static void *begin_gaps(struct row_cursor *cursor)
{
	return thread_stream_create(cursor->trace, cursor->thread, approach_window(cursor), NULL);
}

static bool add_gaps(struct row_cursor *cursor, void *state)
{
	struct event_stream *stream = state;
	const struct event *events;
	size_t count = stream->next(stream, &events);

	for (size_t i = 0; i < count; i++) {
		const struct event *event = &events[i];

		if (event->type != EVENT_GAP || !scan_holds_time(cursor, event->time_ns))
			continue;

		struct row *row =
			scan_add_row(cursor, event->time_ns, scan_take_tie(cursor, event->time_ns));

		row_put_if(row, GAP_LOST, event->gap->lost <= INT64_MAX, event->gap->lost);
		scan_put_name(cursor, row, GAP_REASON, event->gap->reason);
	}
	return count && events[count - 1].time_ns < cursor->request.bounds.times.to_ns;
}

static void end_gaps(void *state)
{
	event_stream_destroy(state);
}

const struct table_scanner gaps_scanner = {
	.schema = { "gaps", gap_columns, ARRAY_LENGTH(gap_columns), GAP_TIME },
	.begin = begin_gaps,
	.step = add_gaps,
	.end = end_gaps,
};

enum {
	TRACE_COMMAND = COLUMN_TRACE + 1,
	TRACE_HOST,
	TRACE_CLOCK,
	TRACE_EPOCH,
	TRACE_DURATION,
	// From here on, they are final only once every chunk has been checked.
	TRACE_EVENTS,
	TRACE_LOST,
	TRACE_GAPS,
	TRACE_COMPLETE,
	TRACE_DAMAGE,
};

static const struct table_column trace_columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[TRACE_COMMAND] = { "command", TYPE_NAME, .nullable = true },
	[TRACE_HOST] = { "host", TYPE_NAME, .nullable = true },
	[TRACE_CLOCK] = { "clock", TYPE_NAME, .nullable = true },
	[TRACE_EPOCH] = { "epoch_ns", TYPE_INTEGER, .nullable = true },
	[TRACE_DURATION] = { "duration_ns", TYPE_INTEGER },
	[TRACE_EVENTS] = { "events", TYPE_INTEGER },
	[TRACE_LOST] = { "lost", TYPE_INTEGER },
	[TRACE_GAPS] = { "gaps", TYPE_INTEGER },
	[TRACE_COMPLETE] = { "complete", TYPE_BOOLEAN },
	[TRACE_DAMAGE] = { "damage", TYPE_NAME, .nullable = true },
};

static const char *unless_empty(const char *text)
{
	return text && *text ? text : NULL;
}

static bool add_trace(struct row_cursor *cursor, void *state)
{
	struct trace *trace = cursor->trace;
	const struct trace_header *header = &trace->header;
	struct row *row = scan_add_row(cursor, 0, 0);

	if (scan_wants(cursor, ~(COLUMN_BIT(TRACE_EVENTS) - 1)))
		trace_verify(trace);
	scan_put_name(cursor, row, TRACE_COMMAND, unless_empty(header->command));
	scan_put_name(cursor, row, TRACE_HOST, unless_empty(header->host));
	scan_put_name(cursor, row, TRACE_CLOCK, unless_empty(header->clock));
	row_put_if(row, TRACE_EPOCH, header->start_realtime_ns, header->start_realtime_ns);
	row->cells[TRACE_DURATION] = (int64_t)(trace->duration_ns - trace->beginning_ns);
	row->cells[TRACE_EVENTS] = (int64_t)trace->totals.events;
	row->cells[TRACE_LOST] = (int64_t)trace->totals.lost;
	row->cells[TRACE_GAPS] = (int64_t)trace->totals.gaps;
	row->cells[TRACE_COMPLETE] = !trace->damage;
	scan_put_name(cursor, row, TRACE_DAMAGE, trace->damage);
	return false;
}

const struct table_scanner traces_scanner = {
	.schema = { "traces", trace_columns, ARRAY_LENGTH(trace_columns) },
	.has_no_threads = true,
	.begin = begin_one_row,
	.step = add_trace,
	.end = end_one_row,
};
