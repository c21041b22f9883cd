#include "trace/write/call_encoder.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/block_shape.h"
#include "trace/write/call_encoder_state.h"
#include "trace/write/call_relay.h"
#include "trace/write/event_ring.h"

// Columns start small and double. Once all threads together hold the shared capacity, they stop at
// the crowded size, which bounds the memory of the recorder and of a reader that merges them.
enum {
	FIRST_CAPACITY = 64,
	CROWDED_CAPACITY = 16 * 1024,
	FULL_CAPACITY = 128 * 1024,
	SHARED_CAPACITY = 16 * FULL_CAPACITY,
	FULL_EXTRAS_SIZE = 256 * 1024,
	// A ring drops whole chunks, so one that is smaller than this gets smaller ones.
	FULL_RING_SIZE = 4 << 20,
	EVENT_OPS_MAX = 3, // a pause, the event and an attachment
};

static void resize_columns(struct call_encoder *encoder, size_t capacity)
{
	encoder->writer->column_capacity += capacity - encoder->capacity;
	encoder->capacity = capacity;
	encoder->ops = xreallocarray(encoder->ops, capacity, sizeof(uint16_t));
	encoder->deltas = xreallocarray(encoder->deltas, capacity, sizeof(uint8_t));
	encoder->long_deltas = xreallocarray(encoder->long_deltas, capacity, sizeof(uint32_t));
}

static size_t scaled(const struct call_encoder *encoder, uint64_t size)
{
	const struct event_ring *ring = encoder->writer->output.ring;

	if (!ring)
		return size;

	// Listing a deep stack should not cost more than the chunk's events.
	size_t least = smaller(larger(encoder->stack.section.size, FIRST_CAPACITY), size);

	return larger(size * smaller(ring->size, FULL_RING_SIZE) / FULL_RING_SIZE, least);
}

static bool may_grow(const struct call_encoder *encoder)
{
	size_t capacity = encoder->capacity;

	return capacity < scaled(encoder, CROWDED_CAPACITY) ||
	       (capacity < scaled(encoder, FULL_CAPACITY) &&
		encoder->writer->column_capacity < scaled(encoder, SHARED_CAPACITY));
}

static void complete_header(struct call_encoder *encoder)
{
	struct chunk_header *header = &encoder->header;

	header->count = (uint32_t)encoder->op_count - encoder->non_events;
	header->calls += count_direct_enters(encoder->ops, encoder->op_count);

	uint32_t enters = header->calls + encoder->resumes;
	uint32_t exits = header->count - header->stalls - enters;

	header->depth_after = header->depth_before + enters - exits;
	header->last_ns = encoder->time_ns;
	header->functions = encoder->writer->functions;
}

// Moves the first delta into the header, so that the chunk's time range begins with an event.
// Returns how many long deltas that used up.
static size_t absorb_first_delta(struct call_encoder *encoder)
{
	bool is_long = encoder->deltas[0] == CALL_DELTA_ESCAPE;

	encoder->header.first_ns += is_long ? encoder->long_deltas[0] : encoder->deltas[0];
	encoder->deltas[0] = 0;
	return is_long;
}

// Most deltas of kernel calls are long, and entropy coding would cost more than all the rest.
static void put_times(struct call_encoder *encoder, size_t absorbed)
{
	struct chunk_output *output = &encoder->writer->output;
	const uint32_t *long_deltas = encoder->long_deltas + absorbed;
	size_t long_count = encoder->long_count - absorbed;

	if (encoder->header.kind == CHUNK_KERNEL_CALLS) {
		section_put_repetitive(&output->chunk, output->compressor, SECTION_DELTAS,
				       encoder->deltas, encoder->op_count);
		section_put_narrowed(&output->chunk, SECTION_LONG_DELTAS, long_deltas, long_count);
		return;
	}
	chunk_output_section(output, SECTION_DELTAS, encoder->deltas, encoder->op_count);
	chunk_output_section(output, SECTION_LONG_DELTAS, long_deltas,
			     long_count * sizeof(uint32_t));
}

static struct call_chunk columns_of(const struct call_encoder *encoder, size_t absorbed)
{
	return (struct call_chunk){
		.header = &encoder->header,
		.ops = encoder->ops,
		.ops_end = encoder->ops + encoder->op_count,
		.deltas = encoder->deltas,
		.long_deltas = encoder->long_deltas + absorbed,
		.extras = cursor_over(encoder->extras.bytes, encoder->extras.size, "extras"),
		.is_kernel = encoder->header.kind == CHUNK_KERNEL_CALLS,
	};
}

static void store_chunk(struct call_encoder *encoder)
{
	struct chunk_output *output = &encoder->writer->output;
	struct buffer *stack = &encoder->stack.section;
	size_t absorbed = absorb_first_delta(encoder);
	const struct call_chunk columns = columns_of(encoder, absorbed);

	trace_writer_flush_catalog(encoder->writer);
	chunk_output_begin(output);
	chunk_output_section(output, SECTION_STACK, stack->bytes, stack->size);
	chunk_output_summary(output, &columns);
	chunk_output_section(output, SECTION_OPS, encoder->ops,
			     encoder->op_count * sizeof(uint16_t));
	put_times(encoder, absorbed);
	chunk_output_section(output, SECTION_EXTRAS, encoder->extras.bytes, encoder->extras.size);
	chunk_output_end(output, encoder->header);
}

static void relay_chunk(struct call_encoder *encoder)
{
	call_relay_pass(encoder->relay, columns_of(encoder, 0), encoder->header.first_ns,
			encoder->writer->listener);
}

static void write_chunk(struct call_encoder *encoder)
{
	if (encoder->op_count == 0)
		return;
	complete_header(encoder);
	if (encoder->relay)
		relay_chunk(encoder);
	else
		store_chunk(encoder);
	encoder->started = false;
	encoder->op_count = encoder->long_count = encoder->extras.size = 0;
	encoder->resumes = encoder->non_events = 0;
	encoder->routine_room = 0;
}

static struct error *check_depth(const struct call_encoder *encoder, uint32_t depth)
{
	const struct call_stack_view *view = &encoder->stack.view;

	if (view->depth(view->context) < depth)
		return error_new(
			"cannot write the trace: a thread's exits do not match its entries");
	if (depth > CALL_DEPTH_MAX)
		return error_new("a trace holds at most %d nested calls", CALL_DEPTH_MAX);
	return NULL;
}

static void start_chunk(struct call_encoder *encoder)
{
	struct chunk_output *output = &encoder->writer->output;
	struct chunk_header previous = encoder->header;
	struct error *error = check_depth(encoder, previous.depth_after);

	if (error)
		chunk_output_fail(output, error);
	encoder->header = (struct chunk_header){
		.kind = previous.kind,
		.thread = previous.thread,
		.position = previous.position + previous.count,
		.first_ns = encoder->time_ns,
		.depth_before = previous.depth_after,
		.kept = output->closed ? 0 : opening_stack_list(&encoder->stack, &previous),
	};
	encoder->started = true;
	encoder->full_extras_size = scaled(encoder, FULL_EXTRAS_SIZE);
}

static void make_room(struct call_encoder *encoder, size_t needed, size_t wanted)
{
	while (encoder->capacity - encoder->op_count < wanted && may_grow(encoder))
		resize_columns(encoder, 2 * encoder->capacity);
	if (encoder->capacity - encoder->op_count < needed)
		write_chunk(encoder);
	if (!encoder->started)
		start_chunk(encoder);
}

static void flush(struct pending_stream *pending)
{
	struct call_encoder *encoder = (struct call_encoder *)pending;
	bool quiet = encoder->op_count < encoder->capacity / 8;

	write_chunk(encoder);
	if (quiet && encoder->capacity > FIRST_CAPACITY)
		resize_columns(encoder, encoder->capacity / 2);
}

static void list_open_calls(struct pending_stream *pending)
{
	struct call_encoder *encoder = (struct call_encoder *)pending;
	struct chunk_output *output = &encoder->writer->output;
	const struct buffer *stack = &encoder->stack.section;

	if (!encoder->started)
		start_chunk(encoder);

	struct chunk_header header = encoder->header;

	header.last_ns = header.first_ns;
	header.functions = encoder->writer->functions;
	chunk_output_begin(output);
	chunk_output_section(output, SECTION_STACK, stack->bytes, stack->size);
	chunk_output_end(output, header);
}

static void note_presence(const struct call_encoder *encoder, int change)
{
	struct event_ring *ring = encoder->writer->output.ring;

	if (ring)
		ring->contents.threads.items[encoder->header.thread].encoders += change;
}

struct call_encoder *call_encoder_create(struct trace_writer *writer, uint32_t thread,
					 struct call_stack_view stack)
{
	struct call_encoder *encoder = NEW(struct call_encoder);

	encoder->pending.flush = flush;
	encoder->pending.list_open_calls = list_open_calls;
	encoder->writer = writer;
	encoder->stack.view = stack;
	encoder->stack.always_whole = writer->output.ring != NULL;
	encoder->header.kind = CHUNK_CALLS;
	encoder->header.thread = thread;
	note_presence(encoder, 1);
	if (writer->listener)
		encoder->relay = call_relay_create(thread);
	resize_columns(encoder, FIRST_CAPACITY);
	TAILQ_INSERT_TAIL(&writer->streams, &encoder->pending, link);
	return encoder;
}

struct call_encoder *call_encoder_create_kernel(struct trace_writer *writer, uint32_t thread,
						struct call_stack_view stack,
						struct call_stream_end end)
{
	struct call_encoder *encoder = call_encoder_create(writer, thread, stack);

	encoder->header.kind = CHUNK_KERNEL_CALLS;
	encoder->header.position = end.position;
	encoder->time_ns = end.time_ns;
	return encoder;
}

struct call_stream_end call_encoder_destroy(struct call_encoder *encoder)
{
	write_chunk(encoder);

	struct call_stream_end end = { encoder->header.position + encoder->header.count,
				       encoder->time_ns };

	note_presence(encoder, -1);
	TAILQ_REMOVE(&encoder->writer->streams, &encoder->pending, link);
	encoder->writer->column_capacity -= encoder->capacity;
	if (encoder->relay)
		call_relay_destroy(encoder->relay);
	opening_stack_deinit(&encoder->stack);
	buffer_deinit(&encoder->extras);
	free(encoder->ops);
	free(encoder->deltas);
	free(encoder->long_deltas);
	free(encoder);
	return end;
}

uint64_t call_encoder_time(const struct call_encoder *encoder)
{
	return encoder->time_ns;
}

struct call_room call_encoder_room(struct call_encoder *encoder, size_t wanted)
{
	make_room(encoder, 1, wanted ? wanted : 1);
	return (struct call_room){
		.ops = encoder->ops + encoder->op_count,
		.deltas = encoder->deltas + encoder->op_count,
		.long_deltas = encoder->long_deltas + encoder->long_count,
		.events = encoder->capacity - encoder->op_count,
	};
}

void call_encoder_commit(struct call_encoder *encoder, size_t events, size_t long_deltas,
			 uint64_t last_ns)
{
	if (events == 0)
		return;
	encoder->op_count += events;
	encoder->long_count += long_deltas;
	encoder->time_ns = last_ns;
}

static inline void put_op(struct call_encoder *encoder, uint16_t op, uint32_t delta_ns)
{
	if (delta_ns >= CALL_DELTA_ESCAPE) {
		encoder->long_deltas[encoder->long_count++] = delta_ns;
		delta_ns = CALL_DELTA_ESCAPE;
	}
	encoder->ops[encoder->op_count] = op;
	encoder->deltas[encoder->op_count++] = (uint8_t)delta_ns;
}

static void put_pause(struct call_encoder *encoder, uint64_t duration_ns)
{
	if (encoder->op_count == 0) {
		encoder->header.first_ns += duration_ns;
		return;
	}
	put_op(encoder, OP_PAUSE, 0);
	buffer_put_uleb(&encoder->extras, duration_ns);
	encoder->non_events++;
}

static void put_event(struct call_encoder *encoder, uint64_t time_ns, uint16_t op)
{
	uint64_t delta_ns = time_ns > encoder->time_ns ? time_ns - encoder->time_ns : 0;

	if (encoder->extras.size >= encoder->full_extras_size)
		write_chunk(encoder);
	if (!encoder->started || encoder->capacity - encoder->op_count < EVENT_OPS_MAX)
		make_room(encoder, EVENT_OPS_MAX, EVENT_OPS_MAX);
	encoder->time_ns += delta_ns;
	if (delta_ns > UINT32_MAX) {
		put_pause(encoder, delta_ns);
		delta_ns = 0;
	}
	put_op(encoder, op, (uint32_t)delta_ns);
}

void call_encoder_enter(struct call_encoder *encoder, uint64_t time_ns, uint32_t function)
{
	if (function < CALL_DIRECT_FUNCTIONS) {
		put_event(encoder, time_ns, (uint16_t)(CALL_OP_FIRST_FUNCTION + function));
		return;
	}
	put_event(encoder, time_ns, OP_FAR_ENTER);
	buffer_put_uleb(&encoder->extras, function);
	encoder->header.calls++;
}

void call_encoder_resume(struct call_encoder *encoder, uint64_t time_ns, uint32_t function,
			 uint64_t earlier_ns)
{
	put_event(encoder, time_ns, OP_RESUME);
	buffer_put_uleb(&encoder->extras, function);
	buffer_put_uleb(&encoder->extras, earlier_ns);
	encoder->resumes++;
	if (earlier_ns == 0 && !encoder->relay)
		opening_stack_add_in_progress(&encoder->stack, time_ns);
}

void call_encoder_exit(struct call_encoder *encoder, uint64_t time_ns, enum exit_how how)
{
	put_event(encoder, time_ns, (uint16_t)how);
}

void call_encoder_attach_values(struct call_encoder *encoder, const struct buffer *entries)
{
	if (entries->size == 0)
		return;
	put_op(encoder, OP_VALUES, 0);
	buffer_put_uleb(&encoder->extras, entries->size);
	buffer_put(&encoder->extras, entries->bytes, entries->size);
	encoder->non_events++;
}

static void measure_routine_room(struct call_encoder *encoder)
{
	const struct buffer *extras = &encoder->extras;
	size_t limit = smaller(extras->capacity, encoder->full_extras_size);
	size_t bytes = limit - smaller(extras->size, limit);

	encoder->routine_room = smaller((encoder->capacity - encoder->op_count) / 2,
					bytes / (1 + ROUTINE_ATTACHMENT_SIZE));
}

static size_t number_size(uint64_t number)
{
	size_t size = 1;

	while (number >>= 7)
		size++;
	return size;
}

void call_encoder_enter_at(struct call_encoder *encoder, uint64_t time_ns, uint32_t function,
			   struct kernel_place place, const struct buffer *entries)
{
	call_encoder_enter(encoder, time_ns, function);
	put_op(encoder, OP_PLACE, 0);
	buffer_put_uleb(&encoder->extras,
			number_size(entries->size) + entries->size + sizeof(place));
	buffer_put_uleb(&encoder->extras, entries->size);
	buffer_put(&encoder->extras, entries->bytes, entries->size);
	buffer_put(&encoder->extras, &place, sizeof(place));
	encoder->non_events++;
	measure_routine_room(encoder);
}

void call_encoder_exit_with(struct call_encoder *encoder, uint64_t time_ns, enum exit_how how,
			    const struct buffer *entries)
{
	call_encoder_exit(encoder, time_ns, how);
	call_encoder_attach_values(encoder, entries);
	measure_routine_room(encoder);
}

void call_encoder_stall(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns)
{
	put_event(encoder, time_ns, OP_STALL);
	buffer_put_uleb(&encoder->extras, duration_ns);
	encoder->time_ns += duration_ns;
	encoder->header.stalls++;
	encoder->header.stalled_ns += duration_ns;
	if (!encoder->relay)
		opening_stack_add_stall(&encoder->stack, encoder->time_ns, duration_ns);
}
