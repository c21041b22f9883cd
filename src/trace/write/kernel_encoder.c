#include "trace/write/kernel_encoder.h"

#include "base/memory.h"
#include "base/vector.h"
#include "trace/file/kernel_kinds.h"

// Once all threads together hold the shared size, every chunk ends. That bounds the memory of the
// recorder, and of a reader that merges the threads.
enum {
	FULL_SIZE = 256 * 1024,
	SHARED_SIZE = 8 * 1024 * 1024,
	CAPTURES_SIZE_MAX = SECTION_SIZE_MAX / 4, // of one event
};

// It exists from its first event until it is written, so an idle thread has none.
struct open_chunk {
	TAILQ_ENTRY(open_chunk) link;
	size_t kind; // indexes `kernel_kinds`
	struct kernel_draft draft;
};

struct kernel_stream {
	struct open_chunk *open;
	uint64_t position;
	uint64_t time_ns; // of the last event, or the end of the last system call
};

struct kernel_thread {
	struct kernel_stream streams[KERNEL_KINDS];
};

struct kernel_encoders {
	struct pending_stream pending;
	struct trace_writer *writer;
	VECTOR(struct kernel_thread) threads; // zeroed up to its capacity
	TAILQ_HEAD(, open_chunk) open;
	size_t size; // of all open chunks
};

static struct kernel_stream *stream_of(struct kernel_encoders *encoders, uint32_t thread,
				       size_t kind)
{
	VECTOR_RESERVE(&encoders->threads, (size_t)thread + 1);
	return &encoders->threads.items[thread].streams[kind];
}

static size_t columns_size(const struct kernel_draft *draft)
{
	return draft->times.size + draft->fields.size + draft->captures.size;
}

static size_t size_of(const struct open_chunk *chunk)
{
	return sizeof(*chunk) + columns_size(&chunk->draft) + chunk->draft.state_size;
}

static void free_chunk(struct open_chunk *chunk)
{
	buffer_deinit(&chunk->draft.times);
	buffer_deinit(&chunk->draft.fields);
	buffer_deinit(&chunk->draft.captures);
	if (chunk->draft.state)
		kernel_kinds[chunk->kind].free_state(chunk->draft.state);
	free(chunk);
}

static void write_chunk(struct kernel_encoders *encoders, struct open_chunk *chunk)
{
	struct kernel_draft *draft = &chunk->draft;
	struct kernel_stream *stream = stream_of(encoders, draft->header.thread, chunk->kind);
	struct chunk_output *output = &encoders->writer->output;

	draft->header.last_ns = stream->time_ns;
	trace_writer_flush_catalog(encoders->writer);
	chunk_output_begin(output);
	chunk_output_section(output, SECTION_TIMES, draft->times.bytes, draft->times.size);
	if (kind_holds_accesses(draft->header.kind) && !output->closed)
		section_put_noisy(&output->chunk, output->compressor, SECTION_FIELDS,
				  draft->fields.bytes, draft->fields.size);
	else
		chunk_output_section(output, SECTION_FIELDS, draft->fields.bytes,
				     draft->fields.size);
	chunk_output_section(output, SECTION_CAPTURES, draft->captures.bytes, draft->captures.size);
	chunk_output_end(output, draft->header);

	stream->position += draft->header.count;
	stream->open = NULL;
	encoders->size -= size_of(chunk);
	TAILQ_REMOVE(&encoders->open, chunk, link);
	free_chunk(chunk);
}

static void flush(struct pending_stream *pending)
{
	struct kernel_encoders *encoders = (struct kernel_encoders *)pending;

	for (struct open_chunk *chunk = TAILQ_FIRST(&encoders->open), *next; chunk; chunk = next) {
		next = TAILQ_NEXT(chunk, link);
		write_chunk(encoders, chunk);
	}
}

static struct kernel_encoders *encoders_of(struct trace_writer *writer)
{
	if (!writer->kernel) {
		writer->kernel = NEW(struct kernel_encoders);
		writer->kernel->pending.flush = flush;
		writer->kernel->writer = writer;
		TAILQ_INIT(&writer->kernel->open);
		TAILQ_INSERT_TAIL(&writer->streams, &writer->kernel->pending, link);
	}
	return writer->kernel;
}

// A time beyond the limit is a negative one that wrapped.
static uint64_t not_before(uint64_t earliest_ns, uint64_t time_ns)
{
	return time_ns < earliest_ns || time_ns > TIME_NS_MAX ? earliest_ns : time_ns;
}

static void put_time(struct kernel_stream *stream, uint64_t time_ns)
{
	time_ns = not_before(stream->time_ns, time_ns);
	buffer_put_uleb(&stream->open->draft.times, time_ns - stream->time_ns);
	stream->time_ns = time_ns;
}

static void put_event(struct kernel_stream *stream, const struct event *event)
{
	struct open_chunk *chunk = stream->open;

	chunk->draft.header.count++;
	put_time(stream, event->time_ns);
	if (event->type == EVENT_SYSCALL)
		put_time(stream, event->time_ns + event->duration_ns);
	kernel_kinds[chunk->kind].put(&chunk->draft, event);
}

static bool is_too_large(const struct event *event)
{
	return (event->type == EVENT_SYSCALL &&
		event->syscall->captures.size > CAPTURES_SIZE_MAX) ||
	       (event->type == EVENT_CUSTOM && event->custom->fields.size > CAPTURES_SIZE_MAX);
}

void kernel_encoders_add(struct trace_writer *writer, const struct event *event)
{
	size_t kind = event->type - EVENT_SYSCALL;
	struct kernel_encoders *encoders = encoders_of(writer);
	struct kernel_stream *stream = stream_of(encoders, event->thread, kind);

	if (is_too_large(event)) {
		trace_writer_add_gap(writer, event->thread,
				     not_before(stream->time_ns, event->time_ns),
				     &(struct gap){ 1, "an event was too large for the file" });
		return;
	}
	if (stream->open) {
		encoders->size -= size_of(stream->open);
	} else {
		stream->time_ns = not_before(stream->time_ns, event->time_ns);
		stream->open = NEW(struct open_chunk);
		stream->open->kind = kind;
		stream->open->draft.header =
			(struct chunk_header){ .kind = kernel_kinds[kind].chunk,
					       .thread = event->thread,
					       .position = stream->position,
					       .first_ns = stream->time_ns };
		TAILQ_INSERT_TAIL(&encoders->open, stream->open, link);
	}
	put_event(stream, event);
	encoders->size += size_of(stream->open);
	if (columns_size(&stream->open->draft) >= FULL_SIZE)
		write_chunk(encoders, stream->open);
	else if (encoders->size >= SHARED_SIZE)
		flush(&encoders->pending);
}

void kernel_encoders_flush_thread(struct trace_writer *writer, uint32_t thread)
{
	for (size_t kind = 0; writer->kernel && kind < KERNEL_KINDS; kind++) {
		struct open_chunk *chunk = stream_of(writer->kernel, thread, kind)->open;

		if (chunk)
			write_chunk(writer->kernel, chunk);
	}
}

void kernel_encoders_destroy(struct kernel_encoders *encoders)
{
	if (!encoders)
		return;
	for (struct open_chunk *chunk = TAILQ_FIRST(&encoders->open), *next; chunk; chunk = next) {
		next = TAILQ_NEXT(chunk, link);
		free_chunk(chunk);
	}
	VECTOR_DEINIT(&encoders->threads);
	free(encoders);
}
