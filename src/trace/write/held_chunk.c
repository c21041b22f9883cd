#include "trace/write/held_chunk.h"

#include "base/memory.h"

// Only a lack of memory, or a fault in weft, can get here.
static void require(struct error *error)
{
	if (!error)
		return;
	error_report(error_context(error, "cannot read the ring"));
	abort();
}

void chunk_unpacker_deinit(struct chunk_unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->decompressor);
	for (size_t tag = 0; tag < SECTION_TAGS; tag++)
		buffer_deinit(&unpacker->columns[tag]);
	free(unpacker->events);
}

struct sections held_chunk_sections(const struct buffer *payload)
{
	struct sections sections;

	require(sections_parse(payload->bytes, payload->size, &sections));
	return sections;
}

struct cursor held_chunk_column(struct chunk_unpacker *unpacker, const struct sections *sections,
				enum section_tag tag)
{
	const struct section *section = &sections->by_tag[tag];
	uint8_t *bytes = buffer_reserve(&unpacker->columns[tag], section->size);

	if (!unpacker->decompressor)
		unpacker->decompressor = ZSTD_createDCtx();
	require(unpacker->decompressor ? section_unpack(section, unpacker->decompressor, bytes)
				       : error_new("out of memory"));
	return cursor_over(bytes, section->size, "a column");
}

struct kernel_chunk *held_chunk_events(struct chunk_unpacker *unpacker,
				       const struct chunk_header *header,
				       const struct buffer *payload)
{
	struct sections sections = held_chunk_sections(payload);

	free(unpacker->events);
	unpacker->events = xmalloc(sizeof(*unpacker->events) + kernel_chunk_state_size(header));
	// The decoder asks its trace only whether a waker exists.
	unpacker->no_trace.threads.count = CATALOG_ENTRIES_MAX;
	kernel_chunk_init(unpacker->events, &unpacker->no_trace, header);

	struct kernel_columns *columns = &unpacker->events->columns;

	columns->times = held_chunk_column(unpacker, &sections, SECTION_TIMES);
	columns->fields = held_chunk_column(unpacker, &sections, SECTION_FIELDS);
	columns->captures = held_chunk_column(unpacker, &sections, SECTION_CAPTURES);
	return unpacker->events;
}

uint64_t held_number(struct cursor *in)
{
	uint64_t number = 0;

	require(cursor_uleb(in, &number));
	return number;
}
