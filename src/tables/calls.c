// A row for each entry and its exit. It is given at the exit, or at the entry if no column that is
// wanted depends on the exit. Only the stack is kept in memory.
#include "tables/calls.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "tables/approach.h"
#include "tables/leap.h"

#define EXIT_COLUMNS                                                                               \
	(COLUMN_BIT(CALLS_DURATION) | COLUMN_BIT(CALLS_SELF) | COLUMN_BIT(CALLS_END) |             \
	 COLUMN_BIT(CALLS_HOW))

static const struct table_column columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[COLUMN_PID] = { "pid", TYPE_INTEGER },
	[COLUMN_TID] = { "tid", TYPE_INTEGER },
	[CALLS_NAME] = { "name", TYPE_NAME },
	[CALLS_MODULE] = { "module", TYPE_NAME },
	[CALLS_DEPTH] = { "depth", TYPE_INTEGER },
	[CALLS_START] = { "start_ns", TYPE_INTEGER },
	[CALLS_DURATION] = { "duration_ns", TYPE_INTEGER, .nullable = true },
	[CALLS_SELF] = { "self_ns", TYPE_INTEGER, .nullable = true },
	[CALLS_END] = { "end_ns", TYPE_INTEGER },
	[CALLS_CALLER] = { "caller", TYPE_NAME, .nullable = true },
	[CALLS_HOW] = { "how", TYPE_NAME },
	[CALLS_RESUMED] = { "resumed", TYPE_BOOLEAN },
	[CALLS_IN_PROGRESS] = { "in_progress", TYPE_BOOLEAN },
	[CALLS_OUTERMOST] = { "outermost", TYPE_BOOLEAN },
	[CALLS_EARLIER] = { "earlier_ns", TYPE_INTEGER },
	[CALLS_KERNEL] = { "kernel", TYPE_BOOLEAN },
};

struct open_row {
	uint64_t start_ns, earlier_ns, callees_ns, tie;
	uint32_t function;
	bool resumed, in_progress, in_kernel;
	bool is_owed; // the row is given at its exit
};

enum name_match {
	NAME_UNTESTED,
	NAME_MATCHES,
	NAME_DIFFERS,
};

struct function_state {
	uint32_t open;
	enum name_match match;
};

struct call_scan {
	struct event_stream *stream;
	VECTOR(struct open_row) stack;
	size_t owed_depth; // no call from this level inwards is owed
	struct function_state *functions;
	uint32_t how_names[EXIT_UNFINISHED + 1];
	bool may_leap;
	struct leap_search search;
};

static void add_row(struct row_cursor *cursor, const struct call_scan *scan,
		    const struct open_row *call, const struct event *exit, uint64_t duration_ns)
{
	struct function_names names = scan_function(cursor, call->function);
	size_t depth = (size_t)(call - scan->stack.items);
	struct row *row = scan_add_row(cursor, call->start_ns, call->tie);

	row->cells[CALLS_NAME] = names.name;
	row->cells[CALLS_MODULE] = names.module;
	row->cells[CALLS_DEPTH] = (int64_t)depth;
	row->cells[CALLS_RESUMED] = call->resumed;
	row->cells[CALLS_IN_PROGRESS] = call->in_progress;
	row->cells[CALLS_OUTERMOST] = scan->functions[call->function].open == 1;
	row->cells[CALLS_EARLIER] = (int64_t)call->earlier_ns;
	row->cells[CALLS_KERNEL] = trace_function_is_kernel(cursor->trace, call->function);
	row_put_if(row, CALLS_CALLER, depth,
		   depth ? scan_function(cursor, call[-1].function).name : 0);
	if (!exit)
		return;
	row_put_if(row, CALLS_DURATION, exit->how != EXIT_UNTIMED, duration_ns);
	row_put_if(row, CALLS_SELF, exit->how != EXIT_UNTIMED, duration_ns - call->callees_ns);
	row->cells[CALLS_END] = (int64_t)(cursor->origin_ns + exit->time_ns);
	row->cells[CALLS_HOW] = scan->how_names[exit->how];
}

static bool has_wanted_name(struct row_cursor *cursor, struct call_scan *scan, uint32_t function)
{
	struct function_state *state = &scan->functions[function];

	if (state->match == NAME_UNTESTED) {
		const char *name =
			row_cursor_name(cursor, scan_function(cursor, function).name).text;

		state->match =
			strcmp(name, cursor->request.bounds.name) ? NAME_DIFFERS : NAME_MATCHES;
	}
	return state->match == NAME_MATCHES;
}

static void enter(struct row_cursor *cursor, struct call_scan *scan, const struct event *entry)
{
	struct open_row *call = &scan->stack.items[scan->stack.count++];

	call->start_ns = entry->time_ns;
	call->earlier_ns = entry->earlier_ns;
	call->callees_ns = 0;
	call->function = entry->function;
	call->resumed = entry->resumed;
	call->in_progress = entry->in_progress;
	call->in_kernel = entry->in_kernel;
	call->is_owed = false;
	scan->functions[entry->function].open++;
	if (!scan_holds_time(cursor, entry->time_ns))
		return;
	call->tie = scan_take_tie(cursor, entry->time_ns);
	if (cursor->request.bounds.name && !has_wanted_name(cursor, scan, entry->function))
		return;
	call->is_owed = scan_wants(cursor, EXIT_COLUMNS);
	if (call->is_owed)
		scan->owed_depth = scan->stack.count;
	else
		add_row(cursor, scan, call, NULL, 0);
}

static void leave(struct row_cursor *cursor, struct call_scan *scan, const struct event *exit)
{
	struct open_row *call = &scan->stack.items[--scan->stack.count];
	// After a leap, some of the call counts as earlier.
	uint64_t duration_ns = exit->earlier_ns + exit->duration_ns - call->earlier_ns;

	if (call->is_owed)
		add_row(cursor, scan, call, exit, duration_ns);
	scan->functions[call->function].open--;
	if (scan->stack.count)
		call[-1].callees_ns += duration_ns;
}

static void take_events(struct row_cursor *cursor, struct call_scan *scan,
			const struct event *events, size_t count)
{
	VECTOR_RESERVE(&scan->stack, scan->stack.count + count);
	for (const struct event *event = events; event < events + count; event++) {
		if (event->type == EVENT_ENTER)
			enter(cursor, scan, event);
		else if (event->type == EVENT_EXIT)
			leave(cursor, scan, event);
		else if (event->type == EVENT_HIDDEN && scan->stack.count)
			VECTOR_LAST(&scan->stack)->callees_ns += event->duration_ns;
	}
}

static bool owes_rows(struct call_scan *scan)
{
	scan->owed_depth = smaller(scan->owed_depth, scan->stack.count);
	while (scan->owed_depth && !scan->stack.items[scan->owed_depth - 1].is_owed)
		scan->owed_depth--;
	return scan->owed_depth;
}

// Goes on at a later time, if the outer `depth` calls are open there. The others are forgotten.
static bool land(struct row_cursor *cursor, struct call_scan *scan, size_t depth, uint64_t time_ns)
{
	struct time_window window = { time_ns, cursor->request.selection->window.to_ns };
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		thread_stream_create(cursor->trace, cursor->thread, window, NULL);
	const struct event *events = NULL;
	size_t count = 0;

	for (size_t level = 0; level < depth; level++, events++, count--) {
		if (count == 0)
			count = stream->next(stream, &events);
		if (count == 0 || events->type != EVENT_ENTER || !events->resumed ||
		    events->time_ns != time_ns ||
		    events->function != scan->stack.items[level].function)
			return false;
	}
	while (scan->stack.count > depth)
		scan->functions[scan->stack.items[--scan->stack.count].function].open--;
	event_stream_destroy(scan->stream);
	scan->stream = TAKE(stream);
	take_events(cursor, scan, events, count);
	return true;
}

// Past the bounds, only the owed calls matter, and for self time their direct callees.
static void try_leap(struct row_cursor *cursor, struct call_scan *scan, uint64_t now_ns)
{
	size_t depth = scan->owed_depth + scan_wants(cursor, COLUMN_BIT(CALLS_SELF));

	if (depth > scan->stack.count || scan->stack.items[depth - 1].in_kernel)
		return;

	uint64_t time_ns = leap_search_find(&scan->search, (uint32_t)depth - 1, now_ns,
					    cursor->request.selection->window.to_ns);

	if (time_ns)
		time_ns = approach_kernel_calls(cursor, time_ns);
	if (time_ns > now_ns && !land(cursor, scan, depth, time_ns))
		scan->may_leap = false;
}

static bool step(struct row_cursor *cursor, void *state)
{
	struct call_scan *scan = state;
	const struct event *events;
	size_t count = scan->stream->next(scan->stream, &events);

	if (count == 0)
		return false;
	take_events(cursor, scan, events, count);

	uint64_t now_ns = events[count - 1].time_ns;

	if (now_ns < cursor->request.bounds.times.to_ns)
		return true;
	if (!owes_rows(scan))
		return false;
	if (scan->may_leap)
		try_leap(cursor, scan, now_ns);
	return true;
}

static void *begin(struct row_cursor *cursor)
{
	const struct thread_parts *parts = &cursor->trace->storage->threads[cursor->thread];

	if (parts->calls.count + parts->kernel_calls.count == 0)
		return NULL;

	struct event_stream *stream = approach_stream_create(cursor);
	struct call_scan *scan = NEW(struct call_scan);

	scan->stream = stream;
	scan->may_leap = calls_may_leap(&cursor->request) && parts->calls.count;
	scan->search = (struct leap_search){ cursor->trace, &parts->calls };
	scan->functions = xcalloc(cursor->trace->functions.count + 1, sizeof(*scan->functions));
	for (enum exit_how how = 0; how <= EXIT_UNFINISHED; how++)
		scan->how_names[how] = scan_lasting_name(cursor, exit_how_name(how));
	return scan;
}

static void end(void *state)
{
	struct call_scan *scan = state;

	event_stream_destroy(scan->stream);
	leap_search_deinit(&scan->search);
	VECTOR_DEINIT(&scan->stack);
	free(scan->functions);
	free(scan);
}

const struct table_scanner calls_scanner = {
	.schema = { "calls", columns, ARRAY_LENGTH(columns), CALLS_START, CALLS_NAME },
	.begin = begin,
	.step = step,
	.end = end,
};
