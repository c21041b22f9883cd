#include "view/timeline/chunk_cache.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "trace/file/thread_table.h"

enum {
	// A sketch's outermost cells take in all that lies beyond them, so they stay out of sight.
	MARGIN_PIXELS = 4,
};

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

void chunk_cache_account(struct chunk_cache *cache, const struct chunk *chunk,
			 struct known_chunk *known)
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
	chunk_cache_account(cache, chunk, known);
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

struct known_chunk *chunk_cache_open(struct chunk_cache *cache, const struct chunk *chunk,
				     const struct focus *focus)
{
	struct known_chunk **slot = slot_of(cache, chunk);

	if (!chunk_cache_find(cache, chunk, focus)) {
		chunk_cache_forget(cache, chunk);
		*slot = NEW(struct known_chunk);
		(*slot)->last_used = cache->answer;
	}
	return *slot;
}

struct coverage coverage_wanted(const struct chunk_cache *cache, const struct chunk *chunk,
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
