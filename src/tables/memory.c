#include "base/memory.h"

#include <inttypes.h>

#include "tables/approach.h"
#include "trace/streams/kernel_cursor.h"

enum {
	TIME = COLUMN_TID + 1,
	IP,
	ADDRESS,
	PHYSICAL,
	OP,
	LATENCY,
	LEVEL,
	TLB_MISS,
	FUNCTION,
	MODULE,
	OBJECT,
	FIELD,
	SIZE,
	CPU,
	ROUTE,
};

static const struct table_column columns[] = {
	[COLUMN_TRACE] = { "trace", TYPE_NAME },
	[COLUMN_PID] = { "pid", TYPE_INTEGER },
	[COLUMN_TID] = { "tid", TYPE_INTEGER },
	[TIME] = { "time_ns", TYPE_INTEGER },
	[IP] = { "ip", TYPE_TEXT, .nullable = true },
	[ADDRESS] = { "address", TYPE_TEXT, .nullable = true },
	[PHYSICAL] = { "physical", TYPE_TEXT, .nullable = true },
	[OP] = { "op", TYPE_NAME, .nullable = true },
	[LATENCY] = { "latency", TYPE_INTEGER, .nullable = true },
	[LEVEL] = { "level", TYPE_NAME, .nullable = true },
	[TLB_MISS] = { "tlb_miss", TYPE_BOOLEAN, .nullable = true },
	[FUNCTION] = { "function", TYPE_NAME },
	[MODULE] = { "module", TYPE_NAME },
	[OBJECT] = { "object", TYPE_NAME, .nullable = true },
	[FIELD] = { "field", TYPE_NAME, .nullable = true },
	[SIZE] = { "size", TYPE_INTEGER, .nullable = true },
	[CPU] = { "cpu", TYPE_INTEGER, .nullable = true },
	[ROUTE] = { "route", TYPE_NAME },
};

static void put_address(struct row_cursor *cursor, struct row *row, unsigned column, bool known,
			uint64_t address)
{
	char text[sizeof("0x0123456789abcdef")];

	if (!known || !scan_wants(cursor, COLUMN_BIT(column))) {
		row->nulls |= COLUMN_BIT(column);
		return;
	}
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	scan_put_text(cursor, row, column, text);
}

static void add_row(struct row_cursor *cursor, uint64_t time_ns, const struct memory_access *access)
{
	const struct trace *trace = cursor->trace;
	const struct trace_object *object = trace_object_of(trace, access->object);
	const struct trace_field *field = trace_field_of(trace, access->field);
	struct function_names names =
		scan_function(cursor, trace->sites.items[access->site].function);
	struct row *row = scan_add_row(cursor, time_ns, scan_take_tie(cursor, time_ns));

	put_address(cursor, row, IP, access->known & MEMORY_IP, access->ip);
	put_address(cursor, row, ADDRESS, access->known & MEMORY_ADDRESS, access->address);
	put_address(cursor, row, PHYSICAL, access->known & MEMORY_PHYSICAL, access->physical);
	scan_put_name(cursor, row, OP, memory_op_name(access->op));
	row_put_if(row, LATENCY, access->known & MEMORY_LATENCY, access->latency);
	scan_put_name(cursor, row, LEVEL, memory_level_name(access->level));
	row_put_if(row, TLB_MISS, access->known & MEMORY_TLB_MISS,
		   (access->facts & MEMORY_TLB_MISS) != 0);
	row->cells[FUNCTION] = names.name;
	row->cells[MODULE] = names.module;
	scan_put_name(cursor, row, OBJECT, object ? object->name : NULL);
	scan_put_name(cursor, row, FIELD, field ? field->name : NULL);
	row_put_if(row, SIZE, access->size, access->size);
	row_put_if(row, CPU, access->cpu != NO_CPU, access->cpu);
	scan_put_name(cursor, row, ROUTE,
		      memory_route_name(trace->samplers.items[access->sampler].route));
}

static bool step(struct row_cursor *cursor, void *state)
{
	struct event_stream *stream = state;
	const struct event *events;
	size_t count = stream->next(stream, &events);

	for (size_t i = 0; i < count; i++)
		if (events[i].type == EVENT_MEMORY && scan_holds_time(cursor, events[i].time_ns))
			add_row(cursor, events[i].time_ns, events[i].memory);
	return count && events[count - 1].time_ns < cursor->request.bounds.times.to_ns;
}

static void *begin(struct row_cursor *cursor)
{
	struct kernel_cursor accesses = kernel_cursor_over(
		cursor->trace, cursor->thread, CHUNK_MEMORY, approach_window(cursor), NULL);

	if (kernel_cursor_first_ns(&accesses) >= cursor->request.bounds.times.to_ns)
		return NULL;
	return approach_stream_create(cursor);
}

static void end(void *state)
{
	event_stream_destroy(state);
}

const struct table_scanner memory_scanner = {
	.schema = { "memory", columns, ARRAY_LENGTH(columns), TIME },
	.begin = begin,
	.step = step,
	.end = end,
};
