#include "view/timeline/chunk_cache.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "trace/thread_table.h"

enum {
	// A sketch's outermost cells take in all that lies beyond them, so they stay out of sight.
	MARGIN_PIXELS = 4,
	EVENTS_PER_DIGEST_CELL = 64,
};

// At this grain, a sketch has every call that takes any time at all.
#define FINEST_GRAIN_NS 0.5

static struct known_chunk **slot_of(struct chunk_cache *cache, const struct chunk *chunk)
{
	const struct trace_storage *storage = cache->trace->storage;

	if (!cache->known)
		cache->known = xcalloc(storage->chunks.count, sizeof(struct known_chunk *));
	return &cache->known[chunk - storage->chunks.items];
}

void chunk_cache_forget(struct chunk_cache *cache, const struct chunk *chunk)
{
	struct known_chunk *known = TAKE(*slot_of(cache, chunk));

	if (!known)
		return;
	if (kind_holds_calls(chunk->header.kind)) {
		VECTOR_DEINIT(&known->calls.listed);
		buffer_deinit(&known->calls.summary);
		call_sketch_deinit(&known->calls.outline);
		call_sketch_deinit(&known->calls.sketch);
	} else {
		digest_deinit(&known->events.whole);
		digest_deinit(&known->events.close);
	}
	cache->size -= known->size;
	free(known);
}

void chunk_cache_deinit(struct chunk_cache *cache)
{
	VECTOR_FOR_EACH(chunk, &cache->trace->storage->chunks)
		chunk_cache_forget(cache, chunk);
	free(cache->known);
	if (cache->columns.trace)
		call_chunk_deinit(&cache->columns);
	summariser_deinit(&cache->scratch);
	call_sketch_deinit(&cache->outline);
}

static size_t sketch_size(const struct call_sketch *sketch)
{
	return sketch->cells.count * sizeof(struct sketch_cell) +
	       sketch->edges.count * sizeof(struct sketch_edge) +
	       sketch->functions.count * sizeof(uint32_t) +
	       sketch->stalls.count * sizeof(struct sketch_stall);
}

static void account(struct chunk_cache *cache, const struct chunk *chunk, struct known_chunk *known)
{
	cache->size -= known->size;
	known->size = sizeof(*known);
	if (kind_holds_calls(chunk->header.kind))
		known->size += known->calls.listed.capacity * sizeof(struct open_frame) +
			       known->calls.summary.size + sketch_size(&known->calls.outline) +
			       sketch_size(&known->calls.sketch);
	else
		known->size +=
			digest_size(&known->events.whole) + digest_size(&known->events.close);
	cache->size += known->size;
}

static void forget_close_look(struct chunk_cache *cache, const struct chunk *chunk,
			      struct known_chunk *known)
{
	if (kind_holds_calls(chunk->header.kind))
		call_sketch_deinit(&known->calls.sketch);
	else
		digest_deinit(&known->events.close);
	known->close = (struct coverage){ 0 };
	account(cache, chunk, known);
}

void chunk_cache_begin_answer(struct chunk_cache *cache)
{
	// Close looks go first: they are large, and seldom of use again.
	for (int pass = 0; pass < 2 && cache->size > cache->size_limit / 2; pass++) {
		VECTOR_FOR_EACH(chunk, &cache->trace->storage->chunks) {
			struct known_chunk *known = *slot_of(cache, chunk);

			if (!known || known->last_used == cache->answer)
				continue;
			if (pass == 0 && known->close.grain_ns > 0)
				forget_close_look(cache, chunk, known);
			else if (pass == 1 && cache->size > cache->size_limit / 4 * 3)
				chunk_cache_forget(cache, chunk);
		}
	}
	cache->answer++;
}

const struct known_chunk *chunk_cache_find(struct chunk_cache *cache, const struct chunk *chunk,
					   const struct focus *focus)
{
	struct known_chunk *known = *slot_of(cache, chunk);

	if (!known || chunk->bad ||
	    (kind_holds_calls(chunk->header.kind) &&
	     (known->calls.band.first != focus->band.first ||
	      known->calls.band.end != focus->band.end)))
		return NULL;
	known->last_used = cache->answer;
	return known;
}

static struct known_chunk *renew(struct chunk_cache *cache, const struct chunk *chunk)
{
	chunk_cache_forget(cache, chunk);

	struct known_chunk *known = *slot_of(cache, chunk) = NEW(struct known_chunk);

	known->last_used = cache->answer;
	return known;
}

static struct coverage coverage_wanted(const struct chunk_cache *cache, const struct chunk *chunk,
				       const struct focus *focus)
{
	uint64_t margin_ns =
		(uint64_t)(smaller((uint64_t)focus->pixel_ns, TIME_NS_MAX / 8) + 1) * MARGIN_PIXELS;
	uint64_t first_ns = chunk->header.first_ns,
		 end_ns = chunk_reach_ns(cache->trace, chunk) + 1;
	uint64_t from_ns = focus->window.from_ns - smaller(margin_ns, focus->window.from_ns);

	from_ns = smaller(larger(from_ns, first_ns), end_ns - 1);
	return (struct coverage){
		{ from_ns, larger(smaller(focus->window.to_ns + margin_ns, end_ns), from_ns + 1) },
		focus->pixel_ns > FINEST_GRAIN_NS ? focus->pixel_ns : FINEST_GRAIN_NS,
	};
}

static bool covers(struct coverage had, struct coverage wanted)
{
	return had.grain_ns > 0 && had.grain_ns <= wanted.grain_ns &&
	       had.window.from_ns <= wanted.window.from_ns &&
	       had.window.to_ns >= wanted.window.to_ns;
}

static struct coverage coverage_of(struct sketch_grid grid)
{
	return (struct coverage){ { grid.from_ns, grid.to_ns },
				  (double)(grid.to_ns - grid.from_ns) / grid.cells };
}

enum chunk_need chunk_cache_need(struct chunk_cache *cache, const struct chunk *chunk,
				 const struct focus *focus)
{
	const struct known_chunk *known = chunk_cache_find(cache, chunk, focus);
	bool has_calls = kind_holds_calls(chunk->header.kind);

	if (chunk->bad)
		return NEEDS_NOTHING;
	if (!known)
		return has_calls ? NEEDS_READING : NEEDS_DECODING;
	if (has_calls && chunk->header.first_ns >= focus->window.to_ns)
		return NEEDS_NOTHING;

	struct coverage wanted = coverage_wanted(cache, chunk, focus);

	return covers(known->whole, wanted) || covers(known->close, wanted) ? NEEDS_NOTHING
									    : NEEDS_DECODING;
}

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

static struct error *read_opening(struct chunk_cache *cache, const struct chunk *chunk,
				  struct known_chunk *known)
{
	const struct chunk_header *header = &chunk->header;
	struct level_band band = known->calls.band;
	struct buffer *bytes = &cache->scratch.bytes;
	CLEANUP(listed_calls_deinit) struct listed_calls listed = { 0 };
	struct sections sections;
	const struct section *stack = &sections.by_tag[SECTION_STACK];

	TRY(trace_read_chunk(cache->trace, chunk, &sections));

	uint32_t first = level_band_clamp(band, header->kept);
	uint32_t end = level_band_clamp(band, header->depth_before);

	if (first < end) {
		bytes->size = 0;
		TRY(section_unpack(stack, cache->trace->storage->decompressor,
				   buffer_reserve(bytes, stack->size)));
		TRY(call_chunk_list_stack(
			header, cursor_over(bytes->bytes, stack->size, "its stack"), &listed));
		VECTOR_RESERVE(&known->calls.listed, end - first);
	}
	for (uint32_t level = first; level < end; level++) {
		struct open_call call = listed.calls.items[level - header->kept];

		VECTOR_PUSH(&known->calls.listed,
			    (struct open_frame){ call.start_ns, (int32_t)call.function,
						 call.earlier_ns > 0 || !call.has_start });
	}
	read_summary(cache, chunk, &sections.by_tag[SECTION_SUMMARY], known);
	return NULL;
}

void chunk_cache_read(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus)
{
	struct known_chunk *known = renew(cache, chunk);

	known->calls.band = focus->band;

	struct error *flaw = read_opening(cache, chunk, known);

	if (flaw)
		chunk_condemn(cache->trace, chunk, flaw);
	account(cache, chunk, known);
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
				 summary_grid(&chunk->header, known->calls.band));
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

void chunk_cache_decode(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus)
{
	struct known_chunk *known = *slot_of(cache, chunk) ?: renew(cache, chunk);
	struct coverage wanted = coverage_wanted(cache, chunk, focus);

	if (kind_holds_calls(chunk->header.kind))
		decode_calls(cache, chunk, wanted, known);
	else
		decode_events(cache, chunk, wanted, known);
	account(cache, chunk, known);
}

static bool prefers_close(const struct known_chunk *known, struct coverage wanted)
{
	if (covers(known->whole, wanted))
		return false;
	wanted.grain_ns = known->whole.grain_ns;
	return covers(known->close, wanted);
}

const struct call_sketch *chunk_cache_sketch(struct chunk_cache *cache, const struct chunk *chunk,
					     const struct focus *focus)
{
	const struct known_chunk *known = chunk_cache_find(cache, chunk, focus);

	if (!known || known->calls.summary.size == 0)
		return NULL;

	struct coverage wanted = coverage_wanted(cache, chunk, focus);
	const struct buffer *summary = &known->calls.summary;

	if (covers(coverage_of(known->calls.outline.grid), wanted))
		return &known->calls.outline;
	if (prefers_close(known, wanted))
		return &known->calls.sketch;
	// It was checked before it was kept.
	error_free(summary_decode(cursor_over(summary->bytes, summary->size, "a summary"),
				  &chunk->header, focus->band, &cache->scratch.sketch));
	return &cache->scratch.sketch;
}

const struct digest *chunk_cache_digest(struct chunk_cache *cache, const struct chunk *chunk,
					const struct focus *focus)
{
	const struct known_chunk *known = chunk_cache_find(cache, chunk, focus);

	if (!known)
		return NULL;
	return prefers_close(known, coverage_wanted(cache, chunk, focus)) ? &known->events.close
									  : &known->events.whole;
}

struct chunk_run chunks_in_window(const struct trace *trace, const struct chunk_run *run,
				  struct time_window window)
{
	if (run->count == 0)
		return *run;

	size_t first = COUNT_LEADING(chunk, run->chunks, run->count,
				     chunk_reach_ns(trace, chunk) < window.from_ns);
	size_t end = COUNT_LEADING(chunk, run->chunks, run->count,
				   chunk->header.first_ns < window.to_ns);

	if (kind_holds_calls(run->chunks->header.kind) && end > 0 &&
	    window.from_ns <= trace->storage->threads[run->chunks->header.thread].end_ns) {
		first = smaller(first, run->count - 1);
		end = larger(end, first + 1);
	}
	return (struct chunk_run){ run->chunks + first, larger(end, first) - first };
}
