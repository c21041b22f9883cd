#include "trace/kernel_encoder.h"

#include "base/memory.h"
#include "base/vector.h"
#include "trace/argument_history.h"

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
	struct chunk_header header;
	struct buffer times, fields, captures;
	struct argument_history history;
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
				       enum chunk_kind kind)
{
	VECTOR_RESERVE(&encoders->threads, (size_t)thread + 1);
	return &encoders->threads.items[thread].streams[kind - CHUNK_SYSCALLS];
}

static size_t size_of(const struct open_chunk *chunk)
{
	return sizeof(*chunk) + chunk->times.size + chunk->fields.size + chunk->captures.size;
}

static void free_chunk(struct open_chunk *chunk)
{
	buffer_deinit(&chunk->times);
	buffer_deinit(&chunk->fields);
	buffer_deinit(&chunk->captures);
	free(chunk);
}

static void write_chunk(struct kernel_encoders *encoders, struct open_chunk *chunk)
{
	struct kernel_stream *stream =
		stream_of(encoders, chunk->header.thread, chunk->header.kind);
	struct chunk_output *output = &encoders->writer->output;

	chunk->header.last_ns = stream->time_ns;
	trace_writer_flush_catalog(encoders->writer);
	chunk_output_begin(output);
	chunk_output_section(output, SECTION_TIMES, chunk->times.bytes, chunk->times.size);
	chunk_output_section(output, SECTION_FIELDS, chunk->fields.bytes, chunk->fields.size);
	chunk_output_section(output, SECTION_CAPTURES, chunk->captures.bytes, chunk->captures.size);
	chunk_output_end(output, chunk->header);

	stream->position += chunk->header.count;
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

static void put_captures(struct open_chunk *chunk, struct captures captures)
{
	buffer_put_uleb(&chunk->fields, captures.size);
	buffer_put(&chunk->captures, captures.bytes, captures.size);
}

static void put_syscall(struct open_chunk *chunk, const struct syscall *call)
{
	uint64_t *row = argument_history_row(&chunk->history, call->number);
	struct buffer *out = &chunk->fields;
	uint8_t changed = 0;

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		changed |= (call->arguments[i] != row[i]) << i;
	buffer_put_uleb(out, call->number);
	buffer_put(out, (uint8_t[]){ call->abi, call->flags, changed }, 3);
	for (; changed; changed &= changed - 1) {
		int i = __builtin_ctz(changed);

		buffer_put_sleb(out, (int64_t)(call->arguments[i] - row[i]));
		row[i] = call->arguments[i];
	}
	buffer_put_sleb(out, call->result);
	put_captures(chunk, call->captures);
}

static void put_sched(struct buffer *out, const struct sched_change *change)
{
	buffer_put(out, (uint8_t[]){ change->state, change->waker_kind }, 2);
	buffer_put_uleb(out, change->cpu);
	if (change->waker_kind != WAKER_THREAD)
		return;
	buffer_put_uleb(out, (uint32_t)change->waker_tid);
	buffer_put_uleb(out, (uint32_t)(change->waker_thread + 1));
	if (change->waker_thread == NO_THREAD)
		buffer_put_string(out, change->waker_name ?: "");
}

// A time beyond the limit is a negative one that wrapped.
static uint64_t not_before(uint64_t earliest_ns, uint64_t time_ns)
{
	return time_ns < earliest_ns || time_ns > TIME_NS_MAX ? earliest_ns : time_ns;
}

static void put_time(struct kernel_stream *stream, uint64_t time_ns)
{
	time_ns = not_before(stream->time_ns, time_ns);
	buffer_put_uleb(&stream->open->times, time_ns - stream->time_ns);
	stream->time_ns = time_ns;
}

static void put_event(struct kernel_stream *stream, const struct event *event)
{
	struct open_chunk *chunk = stream->open;

	chunk->header.count++;
	put_time(stream, event->time_ns);
	if (event->type == EVENT_SYSCALL) {
		put_time(stream, event->time_ns + event->duration_ns);
		put_syscall(chunk, event->syscall);
	} else if (event->type == EVENT_SCHED) {
		put_sched(&chunk->fields, event->sched);
	} else if (event->type == EVENT_MARK) {
		buffer_put_u8(&chunk->fields, event->mark->truncated ? MARK_TRUNCATED : 0);
		buffer_put_string(&chunk->fields, event->mark->text);
	} else {
		buffer_put_string(&chunk->fields, event->custom->name);
		put_captures(chunk, event->custom->fields);
	}
}

static bool is_too_large(const struct event *event)
{
	return (event->type == EVENT_SYSCALL &&
		event->syscall->captures.size > CAPTURES_SIZE_MAX) ||
	       (event->type == EVENT_CUSTOM && event->custom->fields.size > CAPTURES_SIZE_MAX);
}

void kernel_encoders_add(struct trace_writer *writer, const struct event *event)
{
	static const enum chunk_kind kinds[] = {
		[EVENT_SYSCALL] = CHUNK_SYSCALLS,
		[EVENT_SCHED] = CHUNK_SCHED,
		[EVENT_CUSTOM] = CHUNK_CUSTOM,
		[EVENT_MARK] = CHUNK_MARKS,
	};
	struct kernel_encoders *encoders = encoders_of(writer);
	struct kernel_stream *stream = stream_of(encoders, event->thread, kinds[event->type]);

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
		stream->open->header = (struct chunk_header){ .kind = kinds[event->type],
							      .thread = event->thread,
							      .position = stream->position,
							      .first_ns = stream->time_ns };
		TAILQ_INSERT_TAIL(&encoders->open, stream->open, link);
	}
	put_event(stream, event);
	encoders->size += size_of(stream->open);
	if (size_of(stream->open) >= FULL_SIZE)
		write_chunk(encoders, stream->open);
	else if (encoders->size >= SHARED_SIZE)
		flush(&encoders->pending);
}

void kernel_encoders_flush_thread(struct trace_writer *writer, uint32_t thread)
{
	for (enum chunk_kind kind = CHUNK_SYSCALLS; writer->kernel && kind <= CHUNK_MARKS; kind++) {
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
