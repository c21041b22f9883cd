#include "trace/file/chunk_search.h"

#include <string.h>

#include "base/memory.h"
#include "trace/file/storage.h"

enum {
	SCAN_BLOCK_SIZE = 4096,
};

static bool is_ours(const struct trace *trace, const struct chunk_header *header)
{
	const struct trace_storage *storage = trace->storage;

	return chunk_header_is_sound(header) &&
	       (storage->chunks.count == 0 ||
		header->trace_id == storage->chunks.items[0].header.trace_id);
}

static bool read_header(const struct trace *trace, uint64_t offset, struct chunk *chunk)
{
	*chunk = (struct chunk){ .offset = offset };
	if (offset < PREAMBLE_SIZE || offset + CHUNK_HEADER_SIZE > trace->file_size)
		return false;

	struct error *error = trace_read_at(trace, offset, &chunk->header, CHUNK_HEADER_SIZE);
	bool found = !error && is_ours(trace, &chunk->header);

	error_free(error);
	return found;
}

// An index chunk lists the chunks that lie right before it. They are added last first.
static struct error *add_indexed_chunks(struct trace *trace, struct chunk index)
{
	struct sections sections;
	const struct section *section = &sections.by_tag[SECTION_HEADERS];
	uint64_t offset = index.offset;

	if (index.header.kind != CHUNK_INDEX)
		return error_new("it does not reach the file's start");
	TRY(trace_read_chunk(trace, &index, &sections));
	if (section->size == 0 || section->size > offset ||
	    section->size != (uint64_t)index.header.count * CHUNK_HEADER_SIZE)
		return error_new("its size is wrong");

	AUTO_FREE struct chunk_header *headers = xmalloc(section->size);

	TRY(section_unpack(section, trace->storage->decompressor, headers));
	for (size_t i = index.header.count; i-- > 0;) {
		if (!is_ours(trace, &headers[i]) ||
		    chunk_size(&headers[i]) > offset - PREAMBLE_SIZE)
			return error_new("it does not fit the file");
		offset -= chunk_size(&headers[i]);
		VECTOR_PUSH(&trace->storage->chunks,
			    (struct chunk){ .header = headers[i], .offset = offset });
	}
	return NULL;
}

static void reverse(struct chunk *chunks, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct chunk swapped = chunks[i];

		chunks[i] = chunks[count - 1 - i];
		chunks[count - 1 - i] = swapped;
	}
}

static struct error *read_index(struct trace *trace)
{
	struct trace_storage *storage = trace->storage;
	struct chunk end, index;

	if (trace->file_size < CHUNK_HEADER_SIZE ||
	    !read_header(trace, trace->file_size - CHUNK_HEADER_SIZE, &end) ||
	    end.header.kind != CHUNK_END || end.header.payload_size != 0)
		return error_new("its end is missing: the recording is still running or was "
				 "interrupted, or the file was cut");
	VECTOR_PUSH(&storage->chunks, end);
	if (!read_header(trace, end.header.position, &index) ||
	    index.offset + chunk_size(&index.header) != end.offset)
		return error_new("its index is not where it should be");
	VECTOR_PUSH(&storage->chunks, index);
	while (VECTOR_LAST(&storage->chunks)->offset > PREAMBLE_SIZE)
		TRY(error_context(add_indexed_chunks(trace, *VECTOR_LAST(&storage->chunks)),
				  "its index is damaged"));
	reverse(storage->chunks.items, storage->chunks.count);
	return NULL;
}

static bool find_in_block(const struct trace *trace, const uint8_t *block, size_t size,
			  struct chunk *chunk)
{
	for (size_t at = 0; at + CHUNK_HEADER_SIZE <= size; at++) {
		const uint8_t *marker =
			memmem(block + at, size - at, CHUNK_MARKER, CHUNK_MARKER_SIZE);

		if (!marker || marker + CHUNK_HEADER_SIZE > block + size)
			return false;
		at = (size_t)(marker - block);
		memcpy(&chunk->header, marker, CHUNK_HEADER_SIZE);
		if (is_ours(trace, &chunk->header)) {
			chunk->offset += at;
			return true;
		}
	}
	return false;
}

static bool find_header(const struct trace *trace, uint64_t offset, struct chunk *chunk)
{
	uint8_t block[SCAN_BLOCK_SIZE + CHUNK_HEADER_SIZE];

	for (; offset + CHUNK_HEADER_SIZE <= trace->file_size; offset += SCAN_BLOCK_SIZE) {
		uint64_t left = trace->file_size - offset;
		size_t size = left < sizeof(block) ? left : sizeof(block);
		struct error *error = trace_read_at(trace, offset, block, size);

		*chunk = (struct chunk){ .offset = offset };
		if (!error && find_in_block(trace, block, size, chunk))
			return true;
		error_free(error);
	}
	return false;
}

static void scan(struct trace *trace)
{
	struct chunk next;
	bool found = find_header(trace, PREAMBLE_SIZE, &next);

	while (found) {
		struct chunk *chunk = VECTOR_PUSH(&trace->storage->chunks, next);
		uint64_t end = chunk->offset + chunk_size(&chunk->header);

		// If bytes were taken out of this chunk, the next begins before its claimed end.
		found = read_header(trace, end, &next) ||
			find_header(trace, chunk->offset + CHUNK_HEADER_SIZE, &next);
		chunk->bad = end > (found ? next.offset : trace->file_size);
	}
}

void trace_find_chunks(struct trace *trace)
{
	struct error *flaw = read_index(trace);

	if (!flaw)
		return;
	trace_note_damage(trace, flaw);
	trace->storage->chunks.count = 0;
	scan(trace);
}
