#include "import/perf_data/stream.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "perf/fields.h"

enum {
	READ_SIZE_MIN = 1024,
	READ_SIZE_MAX = 64 * 1024,
	UNPACK_SIZE = 64 * 1024,
	// A real record has at least some bits of its own, even one whose 64 KiB are mostly zeroes.
	// What unpacks to more than this would only cost time.
	COST_PER_PACKED_BYTE = 4096,
	COST_OF_RECORD = 1024,
	FREE_COST = 16 << 20,
};

void perf_stream_init(struct perf_stream *stream, const struct perf_data *data,
		      const struct perf_part *part)
{
	*stream = (struct perf_stream){ part, data->events.is_big_endian, part->start };
}

void perf_stream_deinit(struct perf_stream *stream)
{
	buffer_deinit(&stream->read.buffer);
	buffer_deinit(&stream->unpacked.buffer);
	ZSTD_freeDStream(stream->zstd);
	free(stream->trouble);
}

static size_t window_size(const struct perf_window *window)
{
	return window->buffer.size - window->taken;
}

static const uint8_t *window_front(const struct perf_window *window)
{
	return window->buffer.bytes + window->taken;
}

static void window_compact(struct perf_window *window)
{
	if (window->taken)
		memmove(window->buffer.bytes, window_front(window), window_size(window));
	window->buffer.size -= window->taken;
	window->taken = 0;
}

PRINTF_LIKE(2, 3) static bool stop(struct perf_stream *stream, const char *format, ...)
{
	AUTO_FREE char *why = FORMAT_ARGUMENTS(format);

	if (!stream->trouble)
		stream->trouble = xasprintf("%s was read only up to byte %" PRIu64 ": %s",
					    stream->part->name, stream->offset, why);
	return false;
}

static bool stop_at_cut(struct perf_stream *stream)
{
	return stop(stream, "it is cut short, or perf did not finish it");
}

static bool check_header(struct perf_stream *stream, struct perf_event_header header)
{
	return (header.size >= PERF_HEADER_SIZE && header.type &&
		header.type < TOOL_RECORD_LIMIT) ||
	       stop(stream, "what follows is no record");
}

static bool read_ahead(struct perf_stream *stream, size_t wanted)
{
	struct perf_window *read = &stream->read;

	if (window_size(read) >= wanted)
		return true;
	window_compact(read);

	uint64_t from = stream->offset + read->buffer.size;

	stream->read_size = larger(smaller(2 * stream->read_size, READ_SIZE_MAX),
				   larger(wanted, READ_SIZE_MIN));
	if (!import_read_at(stream->part->fd, from,
			    smaller(stream->read_size, stream->part->end - from), &read->buffer))
		return stop(stream, "%s", strerror(errno));
	return window_size(read) >= wanted || stop_at_cut(stream);
}

static void pass_over(struct perf_stream *stream, uint64_t size)
{
	stream->offset += size;
	stream->read.taken += smaller(size, window_size(&stream->read));
}

static uint64_t payload_size_of(const struct perf_stream *stream, const struct perf_entry *entry)
{
	size_t width = entry->header.type == TOOL_RECORD_AUX_DATA       ? sizeof(uint64_t)
		       : entry->header.type == TOOL_RECORD_TRACING_DATA ? sizeof(uint32_t)
									: 0;

	if (!width || entry->header.size < PERF_HEADER_SIZE + width)
		return 0;
	return perf_number_at(entry->bytes + PERF_HEADER_SIZE, width, stream->is_big_endian);
}

static bool next_in_file(struct perf_stream *stream, struct perf_entry *entry)
{
	if (stream->offset == stream->part->end) {
		if (stream->part->is_unfinished || window_size(&stream->unpacked))
			stop_at_cut(stream);
		return false;
	}
	if (!read_ahead(stream, PERF_HEADER_SIZE))
		return false;
	entry->header = perf_header_at(window_front(&stream->read), stream->is_big_endian);
	if (!check_header(stream, entry->header) || !read_ahead(stream, entry->header.size))
		return false;
	entry->bytes = window_front(&stream->read);
	pass_over(stream, entry->header.size);

	uint64_t promised = payload_size_of(stream, entry);

	entry->payload_offset = stream->offset;
	entry->payload_size = smaller(promised, stream->part->end - stream->offset);
	pass_over(stream, entry->payload_size);
	if (entry->payload_size)
		stream->read_size = 0;
	if (entry->payload_size < promised)
		stop_at_cut(stream);
	return true;
}

// All of a part's compressed records are one zstd stream, which they cut at any byte.
static void begin_unpacking(struct perf_stream *stream, const struct perf_entry *entry)
{
	struct perf_fields fields = perf_fields_over(entry->bytes + PERF_HEADER_SIZE,
						     entry->header.size - PERF_HEADER_SIZE,
						     stream->is_big_endian, "a compressed record");
	uint64_t size = entry->header.type == TOOL_RECORD_COMPRESSED ? cursor_left(&fields.in)
								     : perf_take_u64(&fields);
	const uint8_t *bytes = perf_take_bytes(&fields, size);

	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (!bytes || !stream->zstd) {
		stop(stream, "%s", fields.error ? fields.error->message : strerror(ENOMEM));
		error_free(fields.error);
		return;
	}
	stream->packed = (ZSTD_inBuffer){ bytes, size, 0 };
	stream->packed_size += size;
	stream->may_unpack_more = true;
}

static void unpack_some(struct perf_stream *stream)
{
	struct buffer *buffer = &stream->unpacked.buffer;

	window_compact(&stream->unpacked);

	ZSTD_outBuffer out = { buffer_reserve(buffer, UNPACK_SIZE), UNPACK_SIZE, 0 };
	size_t status = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);

	if (ZSTD_isError(status)) {
		stop(stream, "its compressed records are damaged (%s)", ZSTD_getErrorName(status));
		return;
	}
	buffer->size += out.pos;
	stream->may_unpack_more = out.pos == out.size || stream->packed.pos < stream->packed.size;
}

static bool next_unpacked(struct perf_stream *stream, struct perf_entry *entry)
{
	struct perf_window *unpacked = &stream->unpacked;

	if (window_size(unpacked) < PERF_HEADER_SIZE)
		return false;
	*entry = (struct perf_entry){ perf_header_at(window_front(unpacked), stream->is_big_endian),
				      window_front(unpacked) };
	if (!check_header(stream, entry->header) || window_size(unpacked) < entry->header.size)
		return false;
	if (payload_size_of(stream, entry))
		return stop(stream, "its compressed records are damaged");
	stream->unpacked_cost += entry->header.size + COST_OF_RECORD;
	if (stream->unpacked_cost > FREE_COST + stream->packed_size * COST_PER_PACKED_BYTE)
		return stop(stream, "it unpacks to far more than any recording does");
	unpacked->taken += entry->header.size;
	return true;
}

static bool find_next(struct perf_stream *stream, struct perf_entry *entry)
{
	while (!stream->trouble) {
		if (next_unpacked(stream, entry))
			return true;
		if (stream->trouble)
			break;
		if (stream->may_unpack_more)
			unpack_some(stream);
		else if (!next_in_file(stream, entry))
			break;
		else if (entry->header.type == TOOL_RECORD_COMPRESSED ||
			 entry->header.type == TOOL_RECORD_COMPRESSED_ALIGNED)
			begin_unpacking(stream, entry);
		else
			return true;
	}
	return false;
}

bool perf_stream_next(struct perf_stream *stream, struct perf_entry *entry)
{
	if (!find_next(stream, entry))
		return false;
	stream->given_size += entry->header.size;
	return true;
}
