#include "trace/write/writer.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/write/event_ring.h"
#include "trace/write/kernel_call_threads.h"
#include "trace/write/kernel_encoder.h"
#include "trace/write/ring_snapshot.h"
#include "trace/write/writer_state.h"

struct trace_writer *trace_writer_create(int fd, const struct trace_header *header)
{
	struct trace_writer *writer = NEW(struct trace_writer);

	TAILQ_INIT(&writer->streams);
	trace_writer_begin_file(writer, fd, header);
	return writer;
}

struct trace_writer *trace_writer_create_ring(int fd, const struct trace_header *header,
					      uint64_t size)
{
	struct trace_writer *writer = NEW(struct trace_writer);

	TAILQ_INIT(&writer->streams);
	chunk_output_init_ring(&writer->output, fd, event_ring_create(header, size));
	return writer;
}

struct event_ring *trace_writer_ring(const struct trace_writer *writer)
{
	return writer->output.ring;
}

struct trace_writer *trace_writer_create_live(struct trace_listener *listener)
{
	struct trace_writer *writer = NEW(struct trace_writer);

	TAILQ_INIT(&writer->streams);
	writer->listener = listener;
	writer->output = (struct chunk_output){ .fd = -1, .closed = true };
	return writer;
}

void trace_writer_advance(struct trace_writer *writer, uint64_t time_ns)
{
	if (!writer->listener)
		return;
	trace_writer_flush(writer);
	writer->listener->advance(writer->listener, time_ns);
}

void trace_writer_destroy(struct trace_writer *writer)
{
	kernel_call_threads_destroy(writer);
	kernel_encoders_destroy(writer->kernel);
	if (writer->output.ring)
		event_ring_destroy(writer->output.ring);
	chunk_output_deinit(&writer->output);
	tally_sums_deinit(&writer->tallies);
	buffer_deinit(&writer->fields);
	buffer_deinit(&writer->records);
	free(writer);
}

void trace_writer_flush(struct trace_writer *writer)
{
	trace_writer_put_tallies(writer);
	trace_writer_flush_catalog(writer);
	for (struct pending_stream *stream = TAILQ_FIRST(&writer->streams); stream;
	     stream = TAILQ_NEXT(stream, link))
		stream->flush(stream);
}

bool trace_writer_failed(const struct trace_writer *writer)
{
	return writer->output.failure != NULL;
}

uint64_t trace_writer_size(const struct trace_writer *writer)
{
	return writer->output.size;
}

static void write_ring(struct trace_writer *writer, uint64_t end_ns)
{
	struct chunk_output *output = &writer->output;
	AUTO_DESTROY(ring_snapshot)
	struct ring_snapshot *last =
		ring_snapshot_create(writer, larger(end_ns, output->ring->newest_ns));

	// A failure from before stays the first.
	chunk_output_fail(output, ring_snapshot_write(last, output->fd, &output->size));
}

struct error *trace_writer_finish(struct trace_writer *writer, uint64_t end_ns)
{
	trace_writer_flush(writer);
	if (writer->listener)
		return NULL;
	if (writer->output.ring)
		write_ring(writer, end_ns);
	else
		chunk_output_finish(&writer->output, end_ns);

	const struct error *failure = writer->output.failure;

	if (!failure)
		return NULL;

	struct error *copy = error_new("%s", failure->message);

	copy->errnum = failure->errnum;
	return error_remedy(copy, "what was written until then can still be read");
}
