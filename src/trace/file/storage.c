#include "trace/file/storage.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

void trace_note_damage(struct trace *trace, struct error *flaw)
{
	if (!trace->damage)
		trace->damage = xstrdup(flaw->message);
	error_free(flaw);
}

void trace_note_chunk_damage(struct trace *trace, const struct chunk *chunk, struct error *flaw)
{
	trace_note_damage(trace, error_context(flaw, "the chunk at byte %" PRIu64 " is damaged",
					       chunk->offset));
}

void *trace_own(struct trace *trace, void *memory)
{
	VECTOR_PUSH(&trace->storage->owned, memory);
	return memory;
}

struct error *trace_read_at(const struct trace *trace, uint64_t offset, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(trace->storage->fd, (uint8_t *)bytes + done, size - done,
				    (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0)
			return error_new("the file ends early");
		else if (errno != EINTR)
			return error_errno("cannot read byte %" PRIu64, offset + done);
	}
	return NULL;
}

struct error *trace_read_chunk(struct trace *trace, const struct chunk *chunk,
			       struct sections *sections)
{
	const struct chunk_header *header = &chunk->header;

	if (chunk->bad)
		return error_new("it is cut short");

	uint8_t *bytes = buffer_reserve(&trace->storage->scratch, chunk_size(header));
	const uint8_t *payload = bytes + CHUNK_HEADER_SIZE;

	TRY(trace_read_at(trace, chunk->offset, bytes, chunk_size(header)));
	if (checksum(payload, header->payload_size) != header->payload_checksum)
		return error_new("its checksum is wrong");
	// The index had a sound copy of the header, so nothing is lost.
	if (memcmp(bytes, header, CHUNK_HEADER_SIZE) != 0)
		trace_note_chunk_damage(trace, chunk,
					error_new("its header differs from the index"));
	return sections_parse(payload, header->payload_size, sections);
}
