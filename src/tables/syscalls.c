#include "base/memory.h"
#include "base/text.h"
#include "syscalls/kernel_values.h"
#include "tables/approach.h"
#include "trace/cut_edges.h"
#include "trace/file/storage.h"
#include "trace/streams/kernel_cursor.h"

enum {
	NAME = COLUMN_TID + 1,
	START,
	DURATION,
	RESULT,
	ERROR,
	ARGS,
	ARG_MARKS,
	ARG_PATHS,
	FUNCTION,
	RESUMED,
	IN_PROGRESS,
	UNFINISHED,
	ABI,
};

static const struct table_column columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[COLUMN_PID] = { "pid", TYPE_INTEGER },
	[COLUMN_TID] = { "tid", TYPE_INTEGER },
	[NAME] = { "name", TYPE_NAME },
	[START] = { "start_ns", TYPE_INTEGER },
	[DURATION] = { "duration_ns", TYPE_INTEGER },
	[RESULT] = { "result", TYPE_INTEGER, .nullable = true },
	[ERROR] = { "error", TYPE_NAME, .nullable = true },
	[ARGS] = { "args", TYPE_TEXT },
	[ARG_MARKS] = { "arg_marks", TYPE_TEXT, .nullable = true },
	[ARG_PATHS] = { "arg_paths", TYPE_TEXT, .nullable = true },
	[FUNCTION] = { "function", TYPE_NAME, .nullable = true },
	[RESUMED] = { "resumed", TYPE_BOOLEAN },
	[IN_PROGRESS] = { "in_progress", TYPE_BOOLEAN },
	[UNFINISHED] = { "unfinished", TYPE_BOOLEAN },
	[ABI] = { "abi", TYPE_NAME },
};

// The calls are read only if they choose the system calls, or their names are wanted.
struct syscall_scan {
	struct event_stream *stream; // or NULL
	struct kernel_cursor alone;
	VECTOR(uint32_t) functions; // the program's open calls
	struct map name_of_number;  // counting from 1
};

struct json_object {
	struct buffer *out;
	size_t members;
};

static void put_member(void *context, const struct described_argument *argument)
{
	struct json_object *object = context;
	AUTO_FREE char *key = text_json(argument->name);

	if (object->members++)
		buffer_put_text(object->out, ",");
	buffer_put_text(object->out, key);
	buffer_put_text(object->out, ":");
	if (argument->form == ARGUMENT_NUMBER) {
		buffer_put(object->out, argument->text, argument->size);
	} else {
		AUTO_FREE char *quoted = bytes_json(argument->text, argument->size);

		buffer_put_text(object->out, quoted);
	}
}

static void put_dictionary(struct row_cursor *cursor, struct row *row, unsigned column,
			   const struct event *event, enum kernel_dictionary dictionary)
{
	struct json_object object = { &cursor->texts };
	size_t start = cursor->texts.size;

	if (!scan_wants(cursor, COLUMN_BIT(column)))
		return;
	buffer_put_text(object.out, "{");
	kernel_values_visit(event, dictionary, put_member, &object);
	buffer_put_text(object.out, "}");
	scan_end_text(cursor, row, column, start);
	if (!object.members && columns[column].nullable)
		row->nulls |= COLUMN_BIT(column);
}

static uint32_t name_of(struct row_cursor *cursor, struct syscall_scan *scan,
			const struct syscall *call)
{
	uint64_t *name =
		map_insert(&scan->name_of_number, (uint64_t)call->abi << 32 | call->number);

	if (!*name)
		*name = scan_name(cursor, syscall_name(call).text) + 1;
	return (uint32_t)(*name - 1);
}

static void put_error(struct row_cursor *cursor, struct row *row, const struct syscall *call)
{
	const char *name = syscall_failed(call) ? error_number_name((int)-call->result) : NULL;

	if (name || !syscall_failed(call)) {
		scan_put_name(cursor, row, ERROR, name);
	} else {
		AUTO_FREE char *number = xasprintf("errno_%d", (int)-call->result);

		row->cells[ERROR] = scan_name(cursor, number);
	}
}

static void take_syscall(struct row_cursor *cursor, struct syscall_scan *scan,
			 const struct event *event)
{
	if (!scan_holds_time(cursor, event->time_ns))
		return;

	const struct syscall *call = event->syscall;
	const char *wanted = cursor->request.bounds.name;
	uint64_t tie = scan_take_tie(cursor, event->time_ns);
	uint32_t name = name_of(cursor, scan, call);

	if (wanted && strcmp(wanted, row_cursor_name(cursor, name).text) != 0)
		return;

	struct row *row = scan_add_row(cursor, event->time_ns, tie);
	bool has_result = !(call->flags & SYSCALL_NO_RESULT), in_call = scan->functions.count;

	row->cells[NAME] = name;
	row->cells[DURATION] = (int64_t)event->duration_ns;
	row_put_if(row, RESULT, has_result, (uint64_t)call->result);
	put_error(cursor, row, call);
	put_dictionary(cursor, row, ARGS, event, KERNEL_VALUES);
	put_dictionary(cursor, row, ARG_MARKS, event, KERNEL_MARKS);
	put_dictionary(cursor, row, ARG_PATHS, event, KERNEL_PATHS);
	row_put_if(row, FUNCTION, in_call,
		   in_call ? scan_function(cursor, *VECTOR_LAST(&scan->functions)).name : 0);
	row->cells[RESUMED] = event->resumed;
	row->cells[IN_PROGRESS] = (call->flags & SYSCALL_BEGAN_EARLIER) != 0;
	row->cells[UNFINISHED] = (!has_result && !(call->flags & SYSCALL_RESULT_REDACTED)) ||
				 event->how == EXIT_UNFINISHED;
	scan_put_name(cursor, row, ABI, abi_name(call->abi));
}

static bool step(struct row_cursor *cursor, void *state)
{
	struct syscall_scan *scan = state;
	const struct event *events = &scan->alone.event;
	size_t count = scan->stream ? scan->stream->next(scan->stream, &events)
				    : kernel_cursor_step(&scan->alone);

	if (count && !scan->stream)
		cut_restore_edge(cursor->trace, &scan->alone.event);
	for (const struct event *event = events; event < events + count; event++) {
		if (event->type == EVENT_SYSCALL)
			take_syscall(cursor, scan, event);
		else if (event->type == EVENT_ENTER && !event->in_kernel)
			VECTOR_PUSH(&scan->functions, event->function);
		else if (event->type == EVENT_EXIT && !event->in_kernel)
			scan->functions.count--;
	}
	return count && events[count - 1].time_ns < cursor->request.bounds.times.to_ns;
}

static void *begin(struct row_cursor *cursor)
{
	struct kernel_cursor alone = kernel_cursor_over(
		cursor->trace, cursor->thread, CHUNK_SYSCALLS, approach_window(cursor), NULL);

	if (kernel_cursor_first_ns(&alone) >= cursor->request.bounds.times.to_ns)
		return NULL;

	struct syscall_scan *scan = NEW(struct syscall_scan);

	scan->alone = alone;
	if (scan_wants(cursor, COLUMN_BIT(FUNCTION)) ||
	    selection_filters_calls(cursor->request.selection))
		scan->stream = approach_stream_create(cursor);
	return scan;
}

static void end(void *state)
{
	struct syscall_scan *scan = state;

	event_stream_cleanup(&scan->stream);
	kernel_cursor_deinit(&scan->alone);
	VECTOR_DEINIT(&scan->functions);
	map_deinit(&scan->name_of_number);
	free(scan);
}

const struct table_scanner syscalls_scanner = {
	.schema = { "syscalls", columns, ARRAY_LENGTH(columns), START, NAME },
	.begin = begin,
	.step = step,
	.end = end,
};
