#include "view/timeline/chunk_study.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/thread_table.h"

enum {
	EVENTS_PER_DIGEST_CELL = 64,
	CHEAP_STACK_SIZE = 4096, // a larger one is read only where a picture begins
};

#define COPY_TIGHTLY(copy, original)                                                               \
	((copy)->capacity = (copy)->count = (original)->count,                                     \
	 (copy)->items =                                                                           \
		 tight_copy((original)->items, (original)->count * sizeof(*(copy)->items)))

static void *tight_copy(const void *bytes, size_t size)
{
	return size ? memcpy(xmalloc(size), bytes, size) : NULL;
}

static void keep_sketch(struct call_sketch *kept, const struct call_sketch *sketch)
{
	call_sketch_deinit(kept);
	kept->grid = sketch->grid;
	COPY_TIGHTLY(&kept->cells, &sketch->cells);
	COPY_TIGHTLY(&kept->edges, &sketch->edges);
	COPY_TIGHTLY(&kept->functions, &sketch->functions);
	COPY_TIGHTLY(&kept->stalls, &sketch->stalls);
}

// The scratch space has the summary, both encoded and not.
static void keep_summary(struct chunk_cache *cache, const struct chunk *chunk,
			 struct known_chunk *known)
{
	const struct buffer *bytes = &cache->scratch.bytes;

	known->whole = coverage_of(cache->scratch.sketch.grid);
	known->calls.summary =
		(struct buffer){ tight_copy(bytes->bytes, bytes->size), bytes->size, bytes->size };
	call_sketch_shrink(&cache->outline, &cache->scratch.sketch, &chunk->header);
	keep_sketch(&known->calls.outline, &cache->outline);
}

// One that is absent or unsound, or that lacks levels of the band, leaves the chunk to be decoded.
static void read_summary(struct chunk_cache *cache, const struct chunk *chunk,
			 const struct section *section, struct known_chunk *known)
{
	struct call_sketch *sketch = &cache->scratch.sketch;
	struct buffer *bytes = &cache->scratch.bytes;
	struct level_band band = known->calls.band;

	if (section->size == 0 || band.first > 0)
		return;

	struct error *flaw =
		summary_unpack(section, cache->trace->storage->decompressor, bytes)
			?: summary_decode(cursor_over(bytes->bytes, bytes->size, "a summary"),
					  &chunk->header, (struct level_band){ 0, SUMMARY_LEVELS },
					  sketch);

	if (flaw) {
		trace_note_chunk_damage(cache->trace, chunk, flaw);
		return;
	}
	if (band.end > SUMMARY_LEVELS) {
		if (larger(chunk->header.depth_before, chunk->header.depth_after) > SUMMARY_LEVELS)
			return;
		VECTOR_FOR_EACH(cell, &sketch->cells)
			if (cell->deepest > SUMMARY_LEVELS)
				return;
	}
	sketch->grid.band = band;
	keep_summary(cache, chunk, known);
}

static struct error *read_stack(struct chunk_cache *cache, const struct chunk_header *header,
				const struct section *stack, struct known_chunk *known)
{
	uint32_t first = level_band_clamp(known->calls.band, header->kept);
	uint32_t end = level_band_clamp(known->calls.band, header->depth_before);
	CLEANUP(listed_calls_deinit) struct listed_calls listed = { 0 };
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	known->calls.has_stack = true;
	if (first >= end)
		return NULL;
	TRY(section_unpack(stack, cache->trace->storage->decompressor,
			   buffer_reserve(&bytes, stack->size)));
	TRY(call_chunk_list_stack(header, cursor_over(bytes.bytes, stack->size, "its stack"),
				  &listed));
	VECTOR_RESERVE(&known->calls.listed, end - first);
	for (uint32_t level = first; level < end; level++) {
		struct open_call call = listed.calls.items[level - header->kept];

		VECTOR_PUSH(&known->calls.listed,
			    (struct open_frame){ call.start_ns, (int32_t)call.function,
						 call.earlier_ns > 0 || !call.has_start });
	}
	return NULL;
}

static void read_calls(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus,
		       bool needs_stack)
{
	bool is_new = !chunk_cache_find(cache, chunk, focus);
	struct known_chunk *known = chunk_cache_open(cache, chunk, focus);
	struct sections sections;
	const struct section *stack = &sections.by_tag[SECTION_STACK];
	struct error *flaw = trace_read_chunk(cache->trace, chunk, &sections);

	known->calls.band = focus->band;
	if (!flaw && is_new)
		read_summary(cache, chunk, &sections.by_tag[SECTION_SUMMARY], known);
	if (!flaw && (needs_stack || stack->size <= CHEAP_STACK_SIZE))
		flaw = read_stack(cache, &chunk->header, stack, known);
	if (flaw)
		chunk_condemn(cache->trace, chunk, flaw);
	chunk_cache_account(cache, chunk, known);
}

void chunk_study_summary(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus)
{
	read_calls(cache, chunk, focus, false);
}

const struct known_chunk *chunk_study_stack(struct chunk_cache *cache, struct chunk *chunk,
					    const struct focus *focus, bool may_read)
{
	const struct known_chunk *known = chunk_cache_find(cache, chunk, focus);

	if (may_read && !chunk->bad && !(known && known->calls.has_stack)) {
		read_calls(cache, chunk, focus, true);
		known = chunk_cache_find(cache, chunk, focus);
	}
	return known && known->calls.has_stack ? known : NULL;
}

static void decode_calls(struct chunk_cache *cache, struct chunk *chunk, struct coverage wanted,
			 struct known_chunk *known)
{
	struct summariser *scratch = &cache->scratch;

	cache->columns.trace = cache->trace;
	if (!call_chunk_load(&cache->columns, chunk))
		return;
	op_index_build(&scratch->index, &cache->columns);
	if (known->calls.summary.size == 0) {
		call_sketch_draw(&scratch->sketch, &scratch->index,
				 summary_grid(&cache->columns, known->calls.band));
		scratch->bytes.size = 0;
		summary_encode(&scratch->sketch, &scratch->bytes);
		keep_summary(cache, chunk, known);
	}
	if (covers(known->whole, wanted))
		return;

	double cells = (double)(wanted.window.to_ns - wanted.window.from_ns) / wanted.grain_ns;

	call_sketch_draw(&scratch->sketch, &scratch->index,
			 (struct sketch_grid){ wanted.window.from_ns, wanted.window.to_ns,
					       (uint32_t)cells + 1, known->calls.band });
	keep_sketch(&known->calls.sketch, &scratch->sketch);
	known->close = wanted;
}

static void decode_events(struct chunk_cache *cache, struct chunk *chunk, struct coverage wanted,
			  struct known_chunk *known)
{
	const struct chunk_header *header = &chunk->header;
	struct digest_order orders[2];
	size_t count = 0;

	if (known->whole.grain_ns == 0) {
		uint64_t grain_ns = (header->last_ns - header->first_ns) /
				    (header->count / EVENTS_PER_DIGEST_CELL + 1);

		if (header->count <= EVENTS_PER_DIGEST_CELL)
			grain_ns = 0;
		known->whole = (struct coverage){ WHOLE_TRACE,
						  grain_ns ? (double)grain_ns : FINEST_GRAIN_NS };
		orders[count++] =
			(struct digest_order){ &known->events.whole, WHOLE_TRACE, grain_ns };
	}
	if (!covers(known->whole, wanted)) {
		digest_deinit(&known->events.close);
		known->close = wanted;
		orders[count++] = (struct digest_order){ &known->events.close, wanted.window,
							 (uint64_t)wanted.grain_ns };
	}
	digests_make(cache->trace, chunk, orders, count);
}

void chunk_study_events(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus)
{
	struct known_chunk *known = chunk_cache_open(cache, chunk, focus);
	struct coverage wanted = coverage_wanted(cache, chunk, focus);

	if (kind_holds_calls(chunk->header.kind))
		decode_calls(cache, chunk, wanted, known);
	else
		decode_events(cache, chunk, wanted, known);
	chunk_cache_account(cache, chunk, known);
}
