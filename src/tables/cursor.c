#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "tables/scan.h"

enum {
	BATCH_ROWS = 256,
	// Where rows are rare, a query that wants few need not wait for a full batch.
	BATCH_STEPS = 1024,
};

static const struct table_scanner *const scanners[TABLES] = {
	[TABLE_CALLS] = &calls_scanner,     [TABLE_SYSCALLS] = &syscalls_scanner,
	[TABLE_SCHED] = &sched_scanner,     [TABLE_MEMORY] = &memory_scanner,
	[TABLE_THREADS] = &threads_scanner, [TABLE_GAPS] = &gaps_scanner,
	[TABLE_TRACES] = &traces_scanner,
};

const struct table_schema *table_schema(enum table_id table)
{
	return &scanners[table]->schema;
}

enum table_id table_named(const char *name)
{
	enum table_id table = 0;

	while (table < TABLES && strcmp(table_schema(table)->name, name) != 0)
		table++;
	return table;
}

struct row_request row_request_all(enum table_id table, const struct selection *selection)
{
	return (struct row_request){
		.table = table,
		.selection = selection,
		.bounds = { .times = WHOLE_TRACE, .end_thread = UINT32_MAX },
		.columns = UINT32_MAX,
	};
}

uint32_t scan_name(struct row_cursor *cursor, const char *text)
{
	AUTO_FREE char *printable = text_printable(text);
	uint32_t number = text_set_add(&cursor->names, printable);

	if (number == cursor->name_sizes.count)
		VECTOR_PUSH(&cursor->name_sizes, strlen(printable));
	return number;
}

uint32_t scan_lasting_name(struct row_cursor *cursor, const char *text)
{
	uint64_t *from_one = map_insert(&cursor->name_of_address, (uintptr_t)text);

	if (!*from_one)
		*from_one = scan_name(cursor, text) + 1;
	return (uint32_t)(*from_one - 1);
}

void scan_put_name(struct row_cursor *cursor, struct row *row, unsigned column, const char *text)
{
	row_put_if(row, column, text, text ? scan_lasting_name(cursor, text) : 0);
}

void scan_put_text(struct row_cursor *cursor, struct row *row, unsigned column, const char *text)
{
	size_t start = cursor->texts.size;

	buffer_put_text(&cursor->texts, text);
	scan_end_text(cursor, row, column, start);
}

void scan_end_text(struct row_cursor *cursor, struct row *row, unsigned column, size_t start)
{
	buffer_put_u8(&cursor->texts, '\0');
	row->cells[column] = (int64_t)start;
}

void scan_name_function(struct row_cursor *cursor, uint32_t function)
{
	const struct trace_function *listed = &cursor->trace->functions.items[function];
	const char *module = cursor->trace->modules.items[listed->module].name;

	cursor->functions[function].name = scan_name(cursor, listed->name) + 1;
	cursor->functions[function].module = scan_lasting_name(cursor, module) + 1;
}

struct row_cursor *row_cursor_create(struct trace *trace, const struct row_request *request)
{
	struct row_cursor *cursor = NEW(struct row_cursor);

	cursor->trace = trace;
	cursor->request = *request;
	cursor->scanner = scanners[request->table];
	cursor->origin_ns = selection_time_origin(request->selection, trace);
	cursor->trace_name = scan_name(cursor, trace->path);
	cursor->next_thread = request->bounds.first_thread;
	cursor->functions = xcalloc(trace->functions.count + 1, sizeof(*cursor->functions));
	return cursor;
}

void row_cursor_destroy(struct row_cursor *cursor)
{
	if (cursor->state)
		cursor->scanner->end(cursor->state);
	text_set_deinit(&cursor->names);
	VECTOR_DEINIT(&cursor->name_sizes);
	map_deinit(&cursor->name_of_address);
	free(cursor->functions);
	VECTOR_DEINIT(&cursor->rows);
	buffer_deinit(&cursor->texts);
	free(cursor);
}

static bool thread_is_chosen(const struct row_cursor *cursor)
{
	if (cursor->scanner->has_no_threads)
		return true;

	const struct trace_thread *thread = &cursor->trace->threads.items[cursor->thread];
	const struct row_bounds *bounds = &cursor->request.bounds;

	return selection_has_thread(cursor->request.selection, thread) &&
	       (!bounds->has_pid || bounds->pid == thread->pid) &&
	       (!bounds->has_tid || bounds->tid == thread->tid);
}

static bool begin_next_thread(struct row_cursor *cursor)
{
	const struct row_bounds *bounds = &cursor->request.bounds;
	size_t threads = cursor->scanner->has_no_threads ? 1 : cursor->trace->threads.count;

	if (bounds->times.from_ns >= bounds->times.to_ns)
		return false;
	while (!cursor->state && cursor->next_thread < smaller(threads, bounds->end_thread)) {
		cursor->thread = cursor->next_thread++;
		cursor->tie_ns = UINT64_MAX;
		if (thread_is_chosen(cursor))
			cursor->state = cursor->scanner->begin(cursor);
	}
	return cursor->state;
}

size_t row_cursor_next(struct row_cursor *cursor, const struct row **rows)
{
	cursor->rows.count = cursor->texts.size = 0;
	for (uint64_t steps = 0; cursor->rows.count < BATCH_ROWS; steps++) {
		if ((cursor->rows.count && steps >= BATCH_STEPS) ||
		    (!cursor->state && !begin_next_thread(cursor)))
			break;
		if (!cursor->scanner->step(cursor, cursor->state))
			cursor->scanner->end(TAKE(cursor->state));
	}
	*rows = cursor->rows.items;
	return cursor->rows.count;
}

size_t row_cursor_name_count(const struct row_cursor *cursor)
{
	return cursor->name_sizes.count;
}

struct cell_text row_cursor_name(const struct row_cursor *cursor, size_t number)
{
	return (struct cell_text){ cursor->names.texts.items[number],
				   cursor->name_sizes.items[number] };
}

struct cell_text row_cursor_text(const struct row_cursor *cursor, const struct row *row,
				 unsigned column)
{
	if (cursor->scanner->schema.columns[column].type == TYPE_NAME)
		return row_cursor_name(cursor, (size_t)row->cells[column]);

	const char *text = (const char *)cursor->texts.bytes + row->cells[column];

	return (struct cell_text){ text, strlen(text) };
}
