#include "cut/call_copy.h"

#include "base/numbers.h"
#include "cut/redact.h"
#include "trace/event_values.h"

static size_t stack_depth(void *copy)
{
	return ((struct call_copy *)copy)->stack.count;
}

static struct open_call stack_call_at(void *copy, size_t level)
{
	return ((struct call_copy *)copy)->stack.items[level];
}

static void start_encoder(struct call_copy *copy)
{
	const struct call_stack_view view = { copy, stack_depth, stack_call_at };
	struct trace_writer *writer = copy->catalog->writer;

	copy->encoder = copy->is_kernel ? call_encoder_create_kernel(writer, copy->thread, view,
								     (struct call_stream_end){ 0 })
					: call_encoder_create(writer, copy->thread, view);
}

static const struct buffer *values_of(struct call_copy *copy, const struct event *call)
{
	struct cursor entries = values_open(event_values(call)).entries;

	copy->values.size = 0;
	if (copy->catalog->redacts)
		redact_values(&copy->values, copy->catalog->trace, call);
	else if (cursor_left(&entries))
		buffer_put(&copy->values, entries.next, cursor_left(&entries));
	return &copy->values;
}

static struct kernel_place place_of(const struct call_copy *copy, const struct event *entry)
{
	if (copy->catalog->redacts)
		return (struct kernel_place){ 0 };

	struct kernel_place place = event_kernel_place(entry);

	catalog_copy_kernel_symbol_at(copy->catalog, place.parent_ip);
	return place;
}

static void copy_entry(struct call_copy *copy, const struct event *entry)
{
	struct open_call call = { .function = catalog_copy_function(copy->catalog, entry->function),
				  .has_start = !entry->in_progress };

	// An earlier time of 0 is how the format says that the start is unknown.
	if (entry->resumed && !entry->in_progress)
		call.earlier_ns = larger(entry->earlier_ns, 1);
	if (entry->resumed)
		call_encoder_resume(copy->encoder, entry->time_ns, call.function, call.earlier_ns);
	else if (copy->is_kernel)
		call_encoder_enter_at(copy->encoder, entry->time_ns, call.function,
				      place_of(copy, entry), values_of(copy, entry));
	else
		call_encoder_enter(copy->encoder, entry->time_ns, call.function);
	if (!copy->is_kernel)
		call_encoder_attach_values(copy->encoder, values_of(copy, entry));
	call.start_ns = call_encoder_time(copy->encoder);
	VECTOR_PUSH(&copy->stack, call);
}

static void copy_any(struct call_copy *copy, const struct event *event)
{
	if (event->type == EVENT_ENTER) {
		copy_entry(copy, event);
	} else if (event->type == EVENT_EXIT) {
		call_encoder_exit_with(copy->encoder, event->time_ns, event->how,
				       values_of(copy, event));
		copy->stack.count--;
	} else {
		call_encoder_stall(copy->encoder, event->time_ns, event->duration_ns);
	}
}

// The hot loop. It fills the columns itself, and stops at any event that needs more than an op.
static const struct event *copy_plain(struct call_copy *copy, const struct event *first,
				      const struct event *end)
{
	const uint32_t *numbers_from_one = copy->catalog->functions;
	struct call_room room = call_encoder_room(copy->encoder, (size_t)(end - first));
	size_t most = smaller(room.events, (size_t)(end - first)), count = 0, long_count = 0;
	uint64_t time_ns = call_encoder_time(copy->encoder);

	VECTOR_RESERVE(&copy->stack, copy->stack.count + most);

	struct open_call *top = copy->stack.items + copy->stack.count;

	for (const struct event *event = first; count < most; count++, event++) {
		uint64_t delta_ns = event->time_ns - time_ns;

		if (event->type > EVENT_EXIT || event->has_values || event->resumed ||
		    delta_ns > UINT32_MAX)
			break;
		if (event->type == EVENT_ENTER) {
			uint32_t function = numbers_from_one[event->function] - 1;

			if (function >= CALL_DIRECT_FUNCTIONS)
				break;
			*top++ = (struct open_call){ function, event->time_ns, 0, true };
			room.ops[count] = (uint16_t)(CALL_OP_FIRST_FUNCTION + function);
		} else {
			top--;
			room.ops[count] = event->how;
		}
		if (delta_ns >= CALL_DELTA_ESCAPE)
			room.long_deltas[long_count++] = (uint32_t)delta_ns;
		room.deltas[count] = (uint8_t)smaller(delta_ns, CALL_DELTA_ESCAPE);
		time_ns = event->time_ns;
	}
	copy->stack.count = (size_t)(top - copy->stack.items);
	call_encoder_commit(copy->encoder, count, long_count, time_ns);
	return first + count;
}

const struct event *call_copy_take(struct call_copy *copy, const struct event *event,
				   const struct event *end)
{
	if (!copy->encoder)
		start_encoder(copy);
	copy_any(copy, event++);
	// Where kernel calls are nested among the program's, each has values, for its place.
	return copy->is_kernel || event == end ? event : copy_plain(copy, event, end);
}

void call_copy_deinit(struct call_copy *copy)
{
	if (copy->encoder)
		call_encoder_destroy(copy->encoder);
	VECTOR_DEINIT(&copy->stack);
	buffer_deinit(&copy->values);
}
