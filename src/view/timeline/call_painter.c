#include "view/timeline/call_painter.h"

#include "base/numbers.h"
#include "trace/file/thread_table.h"

// Depths are clamped to the band, and `frames` begins at its first level.
struct call_painter {
	struct painting *painting;
	const struct chunk_run *run;
	struct call_rows *rows;
	struct scale scale;
	struct level_band band, shown;
	struct open_frame frames[SKETCH_LEVELS_MAX];
	uint32_t depth;
	uint64_t now_ns;               // the frames are those of this moment
	bool is_in_step;               // they are also the next chunk's opening stack
	const struct chunk *run_start; // of the sound chunks with none missing; NULL between runs
};

static inline void add_span(struct call_painter *painter, uint32_t level, struct item span)
{
	if (level >= painter->shown.first && level < painter->shown.end)
		row_add_span(&painter->rows->rows[level - painter->shown.first], &painter->scale,
			     span);
}

static void note_depth(struct call_painter *painter, uint64_t from_ns, uint64_t to_ns,
		       uint32_t depth)
{
	if (to_ns >= painter->scale.window.from_ns && from_ns < painter->scale.window.to_ns &&
	    depth > painter->rows->depth)
		painter->rows->depth = depth;
}

static inline void leave(struct call_painter *painter, uint64_t end_ns, bool is_cut)
{
	struct open_frame frame = painter->frames[--painter->depth - painter->band.first];

	add_span(painter, painter->depth,
		 (struct item){ frame.start_ns, end_ns, frame.function,
				(frame.is_resumed ? ITEM_CUT_START : 0) |
					(is_cut ? ITEM_CUT_END : 0),
				end_ns - frame.start_ns });
}

static void abandon_down_to(struct call_painter *painter, uint32_t depth, uint64_t end_ns)
{
	while (painter->depth > depth)
		leave(painter, end_ns, true);
}

static inline void take_edge(struct call_painter *painter, struct sketch_edge edge, bool is_exit)
{
	painter->now_ns = larger(painter->now_ns, edge.time_ns);
	if (is_exit)
		leave(painter, painter->now_ns, edge.is_cut);
	else
		painter->frames[painter->depth++ - painter->band.first] =
			(struct open_frame){ painter->now_ns, (int32_t)edge.function, edge.is_cut };
}

// It lies on the open calls, between the edges around it.
static void paint_burst(struct call_painter *painter, const uint32_t *functions, uint32_t count,
			uint64_t from_ns, uint64_t to_ns)
{
	to_ns = larger(to_ns, painter->now_ns);
	from_ns = smaller(larger(from_ns, painter->now_ns), to_ns);
	painter->now_ns = to_ns;
	for (uint32_t i = 0; i < count; i++)
		add_span(painter, painter->depth + i,
			 (struct item){ from_ns, to_ns, functions[i], ITEM_MERGED,
					to_ns - from_ns });
}

static void paint_sketch(struct call_painter *painter, const struct call_sketch *sketch)
{
	size_t next_edge = 0, next_function = 0;
	uint64_t from_ns = sketch->grid.from_ns;

	for (uint32_t number = 0; number < sketch->cells.count; number++) {
		const struct sketch_cell cell = sketch->cells.items[number];
		uint64_t next_ns = sketch_cell_start(&sketch->grid, number + 1);
		uint64_t to_ns = next_ns - (next_ns > from_ns);
		uint32_t i = 0, edges = (uint32_t)cell.exits + cell.entries;

		note_depth(painter, from_ns, to_ns, cell.deepest);
		for (; i < cell.edges_before_burst; i++)
			take_edge(painter, sketch->edges.items[next_edge++], i < cell.exits);
		if (i < edges)
			to_ns = smaller(to_ns, sketch->edges.items[next_edge].time_ns);
		if (cell.burst)
			paint_burst(painter, sketch->functions.items + next_function, cell.burst,
				    from_ns, to_ns);
		for (; i < edges; i++)
			take_edge(painter, sketch->edges.items[next_edge++], i < cell.exits);
		next_function += cell.burst;
		from_ns = next_ns;
	}
	VECTOR_FOR_EACH(stall, &sketch->stalls)
		row_add_span(&painter->painting->picture->tracks[TRACK_STALLS], &painter->scale,
			     (struct item){ stall->start_ns, stall->end_ns, NO_VALUE,
					    stall->is_merged ? ITEM_MERGED : 0 });
}

// Gathers the opening stack from the chunks that list its parts. Without `must`, it gives up
// rather than read one. Frames that only a lost chunk listed are left as they are.
static bool gather_stack(struct call_painter *painter, struct chunk *chunk, bool must,
			 struct open_frame *frames)
{
	struct chunk_cache *cache = painter->painting->cache;
	const struct focus *focus = &painter->painting->focus;
	struct level_band band = painter->band;
	uint32_t missing = level_band_clamp(band, chunk->header.depth_before);

	for (struct chunk *link = chunk; missing > band.first; link--) {
		uint32_t first = level_band_clamp(band, link->header.kept);

		if (first < missing) {
			const struct known_chunk *known =
				chunk_study_stack(cache, link, focus, must);

			if (!known && !link->bad)
				return false;
			if (!known || known->calls.listed.count < missing - first)
				break;
			memcpy(frames + first - band.first, known->calls.listed.items,
			       (missing - first) * sizeof(*frames));
			missing = first;
		}
		if (!chunk_continues(cache->trace, link))
			break;
	}
	return true;
}

// Calls that are open after a gap are drawn from its end.
static void start_within_run(struct call_painter *painter, const struct chunk *chunk,
			     struct open_frame *frames, uint32_t count)
{
	const struct trace *trace = painter->painting->cache->trace;

	if (!painter->run_start)
		for (painter->run_start = chunk; chunk_continues(trace, painter->run_start);)
			painter->run_start--;

	uint64_t first_ns = painter->run_start->header.first_ns;

	for (uint32_t i = 0; i < count; i++) {
		if (frames[i].start_ns < first_ns || painter->run_start == chunk) {
			frames[i].start_ns = first_ns;
			frames[i].is_resumed = true;
		}
	}
}

// Moves to the chunk's opening stack. Calls that ended on the way did so at an unknown time, and
// their rows are filled with merged runs.
static void catch_up(struct call_painter *painter, struct chunk *chunk)
{
	struct open_frame frames[SKETCH_LEVELS_MAX];
	struct level_band band = painter->band;
	uint32_t count = level_band_clamp(band, chunk->header.depth_before) - band.first;
	uint32_t had = painter->depth - band.first, same = 0;
	uint64_t first_ns = chunk->header.first_ns;

	for (uint32_t i = 0; i < count; i++)
		frames[i] = (struct open_frame){ 0, NO_VALUE, true };
	if (!gather_stack(painter, chunk, !painter->run_start, frames) || chunk->bad)
		return;
	start_within_run(painter, chunk, frames, count);
	while (same < smaller(had, count) &&
	       frames[same].function == painter->frames[same].function &&
	       frames[same].start_ns == painter->frames[same].start_ns)
		same++;
	abandon_down_to(painter, band.first + same, painter->now_ns);
	for (uint32_t i = same; i < count; i++)
		frames[i].start_ns = larger(frames[i].start_ns, painter->now_ns);
	for (uint32_t i = same; i < had; i++)
		add_span(painter, band.first + i,
			 (struct item){ painter->now_ns, i < count ? frames[i].start_ns : first_ns,
					painter->frames[i].function, ITEM_MERGED });
	memcpy(painter->frames + same, frames + same, (count - same) * sizeof(*frames));
	painter->depth = band.first + count;
	painter->now_ns = first_ns;
	painter->is_in_step = true;
}

static void end_run(struct call_painter *painter)
{
	abandon_down_to(painter, painter->band.first, painter->now_ns);
	painter->run_start = NULL;
	painter->is_in_step = false;
}

// Until when the calls that are open after the chunk surely stay so.
static uint64_t quiet_until(const struct call_painter *painter, const struct chunk *chunk)
{
	const struct trace *trace = painter->painting->cache->trace;

	if (chunk + 1 == chunks_end(painter->run))
		return trace->storage->threads[chunk->header.thread].end_ns;
	return chunk_continues(trace, chunk + 1) && !chunk[1].bad ? chunk[1].header.first_ns
								  : chunk->header.last_ns;
}

static void paint_chunk(struct call_painter *painter, struct chunk *chunk)
{
	struct painting *painting = painter->painting;
	const struct chunk_header *header = &chunk->header;

	if (chunk->bad || !chunk_continues(painting->cache->trace, chunk))
		end_run(painter);
	else
		note_depth(painter, chunk[-1].header.last_ns, header->first_ns,
			   header->depth_before);
	if (!painter->is_in_step && !chunk->bad)
		catch_up(painter, chunk);
	if (chunk->bad)
		return;

	const struct call_sketch *sketch =
		chunk_cache_sketch(painting->cache, chunk, &painting->focus);

	note_depth(painter, header->last_ns, quiet_until(painter, chunk), header->depth_after);
	painter->is_in_step &= sketch != NULL;
	if (painter->is_in_step) {
		paint_sketch(painter, sketch);
		painter->now_ns = larger(painter->now_ns, quiet_until(painter, chunk));
	}
}

// Looks for the ends of the open calls in those later chunks that happen to be known.
static void find_ends(struct call_painter *painter, const struct chunk *chunk)
{
	struct painting *painting = painter->painting;

	for (; painter->is_in_step && painter->depth > painter->band.first &&
	       chunk != chunks_end(painter->run) && chunk_continues(painting->cache->trace, chunk);
	     chunk++) {
		const struct known_chunk *known =
			chunk_cache_find(painting->cache, chunk, &painting->focus);

		if (!known || known->calls.summary.size == 0)
			return;

		const struct call_sketch *outline = &known->calls.outline;
		uint32_t depth = level_band_clamp(painter->band, chunk->header.depth_before);

		for (uint32_t i = depth - painter->depth; i < outline->cells.items->exits; i++)
			take_edge(painter, outline->edges.items[i], true);
		painter->now_ns = larger(painter->now_ns, quiet_until(painter, chunk));
	}
}

void paint_calls(struct painting *painting, const struct chunk_run *run, struct call_rows *rows)
{
	const struct timeline_request *request = painting->request;
	struct chunk_run shown = chunks_in_window(painting->cache->trace, run, request->window);

	if (shown.count == 0)
		return;

	struct call_painter painter = {
		.painting = painting,
		.run = run,
		.rows = rows,
		.scale = painting->scale,
		.band = painting->focus.band,
		.shown = { request->first_depth, request->first_depth + request->depth_count },
		.depth = painting->focus.band.first,
	};

	for (struct chunk *chunk = shown.chunks; chunk != chunks_end(&shown); chunk++) {
		bool was_learnt = painting_take_up(painting, chunk);

		paint_chunk(&painter, chunk);
		painting_put_down(painting, chunk, was_learnt);
	}
	find_ends(&painter, chunks_end(&shown));
	end_run(&painter);
}
