#include "trace/write/chunk_output.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/spool.h"
#include "trace/file/summary.h"
#include "trace/write/event_ring.h"

// The index goes out in parts, so that a long recording does not hold it.
enum {
	HEADERS_PER_INDEX = 4096,
};

void chunk_output_fail(struct chunk_output *output, struct error *error)
{
	if (output->closed)
		error_free(error);
	else
		output->failure = error;
	output->closed = true;
}

static void append(struct chunk_output *output, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size && !output->closed;) {
		ssize_t written =
			spool_write(output->fd, (const uint8_t *)bytes + done, size - done);

		if (written > 0) {
			done += (size_t)written;
			output->size += (size_t)written;
		} else if (written == 0) {
			chunk_output_fail(output, error_new("cannot write the trace: no room"));
		} else if (errno != EINTR) {
			chunk_output_fail(output, error_errno("cannot write the trace"));
		}
	}
}

void chunk_output_init(struct chunk_output *output, int fd, uint16_t major, uint32_t trace_id)
{
	struct preamble preamble = { FORMAT_MAGIC, major, FORMAT_MINOR, 0 };

	*output = (struct chunk_output){
		.fd = fd,
		.trace_id = trace_id,
		.compressor = ZSTD_createCCtx(),
	};
	preamble.checksum = preamble_checksum(&preamble);
	append(output, &preamble, sizeof(preamble));
}

void chunk_output_init_ring(struct chunk_output *output, int fd, struct event_ring *ring)
{
	*output = (struct chunk_output){ .fd = fd, .ring = ring, .compressor = ZSTD_createCCtx() };
}

void chunk_output_deinit(struct chunk_output *output)
{
	error_free(output->failure);
	ZSTD_freeCCtx(output->compressor);
	if (output->summariser)
		summariser_deinit(output->summariser);
	free(output->summariser);
	buffer_deinit(&output->chunk);
	buffer_deinit(&output->unindexed);
}

void chunk_output_begin(struct chunk_output *output)
{
	output->chunk.size = 0;
	buffer_reserve(&output->chunk, CHUNK_HEADER_SIZE);
	output->chunk.size = CHUNK_HEADER_SIZE;
}

void chunk_output_section(struct chunk_output *output, enum section_tag tag, const void *bytes,
			  size_t size)
{
	if (!output->closed)
		section_put(&output->chunk, output->compressor, tag, bytes, size);
}

void chunk_output_summary(struct chunk_output *output, const struct call_chunk *columns)
{
	if (output->closed)
		return;
	if (!output->summariser)
		output->summariser = NEW(struct summariser);
	summary_put(output->summariser, columns, &output->chunk);
}

static void write_chunk(struct chunk_output *output, struct chunk_header header)
{
	struct buffer *chunk = &output->chunk;

	header.trace_id = output->trace_id;
	chunk_header_seal(&header, chunk->bytes + sizeof(header), chunk->size - sizeof(header));
	memcpy(chunk->bytes, &header, sizeof(header));
	append(output, chunk->bytes, chunk->size);
	buffer_put(&output->unindexed, &header, sizeof(header));
}

static void write_index(struct chunk_output *output)
{
	struct buffer *headers = &output->unindexed;
	uint32_t count = (uint32_t)(headers->size / CHUNK_HEADER_SIZE);

	chunk_output_begin(output);
	chunk_output_section(output, SECTION_HEADERS, headers->bytes, headers->size);
	headers->size = 0;
	write_chunk(output, (struct chunk_header){ .kind = CHUNK_INDEX, .count = count });
}

void chunk_output_end(struct chunk_output *output, struct chunk_header header)
{
	if (output->closed)
		return;
	if (output->ring) {
		event_ring_add_entry(output->ring, header, output->chunk.bytes + sizeof(header),
				     output->chunk.size - sizeof(header));
		return;
	}
	write_chunk(output, header);
	if (output->unindexed.size / CHUNK_HEADER_SIZE >= HEADERS_PER_INDEX)
		write_index(output);
}

void chunk_output_finish(struct chunk_output *output, uint64_t end_ns)
{
	struct chunk_header end = {
		.kind = CHUNK_END,
		.position = output->size,
		.last_ns = end_ns,
	};

	write_index(output);
	chunk_output_begin(output);
	write_chunk(output, end);
	output->closed = true;
}
