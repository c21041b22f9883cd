// A row for each spell in one state. It lasts until the next change, a gap, or the thread's end.
#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "tables/approach.h"
#include "trace/cut_edges.h"
#include "trace/file/storage.h"
#include "trace/streams/kernel_cursor.h"

enum {
	STATE = COLUMN_TID + 1,
	START,
	DURATION,
	CPU,
	WAKER_TID,
	WAKER_KIND,
	WAKER_NAME,
	RESUMED,
};

static const struct table_column columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[COLUMN_PID] = { "pid", TYPE_INTEGER },
	[COLUMN_TID] = { "tid", TYPE_INTEGER },
	[STATE] = { "state", TYPE_NAME },
	[START] = { "start_ns", TYPE_INTEGER },
	[DURATION] = { "duration_ns", TYPE_INTEGER },
	[CPU] = { "cpu", TYPE_INTEGER, .nullable = true },
	[WAKER_TID] = { "waker_tid", TYPE_INTEGER, .nullable = true },
	[WAKER_KIND] = { "waker_kind", TYPE_NAME, .nullable = true },
	[WAKER_NAME] = { "waker_name", TYPE_NAME, .nullable = true },
	[RESUMED] = { "resumed", TYPE_BOOLEAN },
};

struct sched_scan {
	struct kernel_cursor changes;
	bool has_event;
};

static uint64_t end_before_gaps(const struct thread_parts *thread, uint64_t start_ns,
				uint64_t end_ns)
{
	size_t at =
		COUNT_LEADING(note, thread->notes, thread->note_count, note->time_ns <= start_ns);

	for (; at < thread->note_count && thread->notes[at].time_ns < end_ns; at++)
		if (thread->notes[at].type == EVENT_GAP)
			return thread->notes[at].time_ns;
	return larger(start_ns, end_ns);
}

static struct row *add_row(struct row_cursor *cursor, const struct event *event)
{
	const struct sched_change *change = event->sched;
	struct row *row =
		scan_add_row(cursor, event->time_ns, scan_take_tie(cursor, event->time_ns));
	const char *waker = change->waker_thread == NO_THREAD
				    ? change->waker_name
				    : cursor->trace->threads.items[change->waker_thread].name;
	bool has_waker = waker && change->waker_kind == WAKER_THREAD;

	scan_put_name(cursor, row, STATE, sched_state_name(change->state));
	row_put_if(row, CPU, change->cpu != NO_CPU, change->cpu);
	row_put_if(row, WAKER_TID, change->waker_tid > 0, (uint64_t)change->waker_tid);
	scan_put_name(cursor, row, WAKER_KIND,
		      change->waker_kind == WAKER_NONE ? NULL
						       : waker_kind_name(change->waker_kind));
	if (scan_wants(cursor, COLUMN_BIT(WAKER_NAME)))
		row_put_if(row, WAKER_NAME, has_waker, has_waker ? scan_name(cursor, waker) : 0);
	row->cells[RESUMED] = event->resumed;
	return row;
}

static bool step(struct row_cursor *cursor, void *state)
{
	struct sched_scan *scan = state;
	const struct event *event = &scan->changes.event;
	uint64_t start_ns = event->time_ns;

	if (!scan->has_event || start_ns >= cursor->request.bounds.times.to_ns)
		return false;

	cut_restore_edge(cursor->trace, &scan->changes.event);

	// What a cut stores for its last moment only ends the state before.
	bool is_closing = start_ns && start_ns == cursor->trace->cut.to_ns;
	struct row *row =
		event->type == EVENT_SCHED && !is_closing && scan_holds_time(cursor, start_ns)
			? add_row(cursor, event)
			: NULL;

	scan->has_event = kernel_cursor_step(&scan->changes);

	uint64_t end_ns = scan->has_event ? event->time_ns
					  : thread_stream_end_ns(cursor->trace, cursor->thread,
								 scan->changes.window);

	if (row)
		row->cells[DURATION] =
			(int64_t)(end_before_gaps(scan->changes.thread, start_ns, end_ns) -
				  start_ns);
	return true;
}

static void *begin(struct row_cursor *cursor)
{
	struct kernel_cursor changes = kernel_cursor_over(
		cursor->trace, cursor->thread, CHUNK_SCHED, approach_window(cursor), NULL);

	if (kernel_cursor_first_ns(&changes) >= cursor->request.bounds.times.to_ns)
		return NULL;

	struct sched_scan *scan = NEW(struct sched_scan);

	scan->changes = changes;
	scan->has_event = kernel_cursor_step(&scan->changes);
	return scan;
}

static void end(void *state)
{
	struct sched_scan *scan = state;

	kernel_cursor_deinit(&scan->changes);
	free(scan);
}

const struct table_scanner sched_scanner = {
	.schema = { "sched", columns, ARRAY_LENGTH(columns), START },
	.begin = begin,
	.step = step,
	.end = end,
};
