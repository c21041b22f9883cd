#include "tables/leap.h"

#include "base/search.h"
#include "trace/file/thread_table.h"

enum {
	LISTED_CALL_SIZE_MAX = 5 * LEB_BYTES_MAX,
};

// The stack is the first section, if there is one.
struct section_head {
	uint8_t tag, codec;
	uint32_t size, stored_size;
} __attribute__((packed));

void leap_search_deinit(struct leap_search *search)
{
	listed_calls_deinit(&search->listed);
}

static struct error *list_stack(struct leap_search *search, const struct chunk *chunk)
{
	const struct chunk_header *header = &chunk->header;
	uint64_t offset = chunk->offset + CHUNK_HEADER_SIZE;
	uint64_t most = (uint64_t)(header->depth_before - header->kept + 1) * LISTED_CALL_SIZE_MAX;
	CLEANUP(buffer_deinit) struct buffer stored = { 0 }, unpacked = { 0 };
	struct section_head head;
	struct sections sections;

	TRY(trace_read_at(search->trace, offset, &head, sizeof(head)));

	size_t size = sizeof(head) + head.stored_size;

	if (head.tag != SECTION_STACK || size > header->payload_size || head.size > most)
		return error_new("it does not begin with its stack");
	TRY(trace_read_at(search->trace, offset, buffer_reserve(&stored, size), size));
	TRY(sections_parse(stored.bytes, size, &sections));

	const struct section *stack = &sections.by_tag[SECTION_STACK];

	TRY(section_unpack(stack, search->trace->storage->decompressor,
			   buffer_reserve(&unpacked, stack->size)));
	return call_chunk_list_stack(header, cursor_over(unpacked.bytes, stack->size, "its stack"),
				     &search->listed);
}

// Any other call at that level began at `now_ns` or later.
static bool opens_with_call(struct leap_search *search, const struct chunk *chunk, uint32_t level,
			    uint64_t now_ns)
{
	if (level >= chunk->header.depth_before)
		return false;
	while (level < chunk->header.kept && chunk > search->run->chunks)
		chunk--;
	if (chunk != search->listed_chunk) {
		struct error *flaw = list_stack(search, chunk);

		if (flaw)
			search->listed.calls.count = 0;
		error_free(flaw);
		search->listed_chunk = chunk;
	}

	uint32_t index = level - chunk->header.kept;

	return index < search->listed.calls.count &&
	       search->listed.calls.items[index].start_ns < now_ns;
}

// After damage, the outer calls that a chunk takes over may be unknown, which shifts every level.
static bool levels_are_sure(const struct leap_search *search)
{
	for (size_t i = 0; search->trace->damage && i < search->run->count; i++)
		if (search->run->chunks[i].header.kept)
			return false;
	return true;
}

// Calls are cut off where a chunk is missing or bad.
static size_t reachable_from(const struct leap_search *search, const struct chunk *first,
			     uint32_t level, uint64_t end_ns)
{
	const struct chunk *chunk = first;

	while (chunk < chunks_end(search->run) && chunk->header.first_ns < end_ns && !chunk->bad &&
	       chunk->header.depth_before > level && chunk_continues(search->trace, chunk))
		chunk++;
	return (size_t)(chunk - first);
}

uint64_t leap_search_find(struct leap_search *search, uint32_t level, uint64_t now_ns,
			  uint64_t end_ns)
{
	const struct chunk_run *run = search->run;
	const struct chunk *next = run->chunks + COUNT_LEADING(chunk, run->chunks, run->count,
							       chunk->header.first_ns <= now_ns);

	if (now_ns < search->idle_until_ns || next == chunks_end(run) ||
	    !opens_with_call(search, next, level, now_ns))
		return 0;

	size_t reachable =
		levels_are_sure(search) ? reachable_from(search, next, level, end_ns) : 0;
	size_t open = COUNT_LEADING(chunk, next, reachable,
				    opens_with_call(search, chunk, level, now_ns));
	const struct chunk *last = open ? next + open - 1 : next;

	search->idle_until_ns = last->header.first_ns;
	// A new stream begins by entering every open call.
	return last->header.position - next->header.position > last->header.depth_before
		       ? last->header.first_ns
		       : 0;
}
