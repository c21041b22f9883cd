#include "view/timeline/track_painter.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"
#include "trace/file/thread_table.h"

struct track_painter {
	struct painting *painting;
	const struct trace *trace;
	struct thread_parts *thread;
	struct text_set *texts;
};

static void add_item(const struct track_painter *painter, struct row *row, enum track track,
		     struct item item)
{
	const struct scale *scale = &painter->painting->scale;

	if (track_has_spans(track)) {
		row_add_span(row, scale, item);
		return;
	}

	struct item *added = row_add_point(row, scale, item, track_rule(track));

	if (added && added->text) {
		uint32_t number = text_set_add(painter->texts, added->text);

		added->text = painter->texts->texts.items[number];
	}
}

static void add_items(const struct track_painter *painter, struct row *row, enum track track,
		      const struct row *items)
{
	struct time_window window = painter->painting->scale.window;
	size_t i = VECTOR_COUNT_LEADING(item, &items->items, item->end_ns < window.from_ns);

	for (; i < items->items.count && items->items.items[i].start_ns < window.to_ns; i++)
		add_item(painter, row, track, items->items.items[i]);
}

// All that a header tells. It tells no state.
static void add_guess(const struct track_painter *painter, struct row *row, enum track track,
		      const struct chunk_header *header)
{
	if (track != TRACK_STATES)
		add_item(painter, row, track,
			 (struct item){ header->first_ns, header->last_ns, NO_VALUE, ITEM_MERGED,
					track_has_spans(track) ? 0 : header->count });
}

static void paint_kind(const struct track_painter *painter, enum chunk_kind kind, struct row *row)
{
	struct painting *painting = painter->painting;
	struct chunk_run shown = chunks_in_window(painter->trace, thread_run(painter->thread, kind),
						  painting->scale.window);
	enum track track = track_of_kind(kind);

	for (size_t i = 0; i < shown.count; i++) {
		struct chunk *chunk = &shown.chunks[i];
		bool was_learnt = painting_take_up(painting, chunk);
		const struct digest *digest =
			chunk_cache_digest(painting->cache, chunk, &painting->focus);

		if (digest) {
			add_items(painter, row, track, &digest->items);
			add_items(painter, &painting->picture->tracks[TRACK_WAKEUPS], TRACK_WAKEUPS,
				  &digest->wakeups);
		} else if (!chunk->bad && track != TRACKS) {
			add_guess(painter, row, track, &chunk->header);
		}
		painting_put_down(painting, chunk, was_learnt);
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return compare_numbers(a->start_ns, b->start_ns);
}

// For points from several sources. It empties `unsorted`.
static void add_in_order(const struct track_painter *painter, enum track track,
			 struct row *unsorted)
{
	VECTOR_SORT(&unsorted->items, compare_starts);
	VECTOR_FOR_EACH(item, &unsorted->items)
		add_item(painter, &painter->painting->picture->tracks[track], track, *item);
	VECTOR_DEINIT(&unsorted->items);
}

// A loss that began before the window is shown at its start.
static void add_gap(const struct track_painter *painter, struct row *gaps, uint64_t from_ns,
		    uint64_t to_ns, struct gap gap)
{
	struct time_window window = painter->painting->scale.window;
	uint64_t time_ns = larger(from_ns, window.from_ns);

	if (to_ns >= window.from_ns && from_ns < window.to_ns)
		VECTOR_PUSH(&gaps->items,
			    (struct item){ time_ns, to_ns,
					   gap.lost > INT64_MAX ? NO_VALUE : (int64_t)gap.lost,
					   .weight = 1, .text = gap.reason });
}

// Moves the gaps' extents to a track of their own, and leaves points.
static void split_off_losses(const struct track_painter *painter, struct row *gaps)
{
	struct row *losses = &painter->painting->picture->tracks[TRACK_LOSSES];
	uint64_t reach_ns = 0;

	VECTOR_SORT(&gaps->items, compare_starts);
	VECTOR_FOR_EACH(gap, &gaps->items) {
		struct item loss = { larger(gap->start_ns, reach_ns), gap->end_ns };

		if (loss.end_ns > loss.start_ns) {
			row_add_span(losses, &painter->painting->scale, loss);
			reach_ns = loss.end_ns;
		}
		gap->end_ns = gap->start_ns;
	}
}

static void find_lost_chunks(const struct track_painter *painter, const struct chunk_run *run,
			     struct row *gaps)
{
	struct time_window window = painter->painting->scale.window;
	size_t i = COUNT_LEADING(chunk, run->chunks, run->count,
				 chunk->header.last_ns < window.from_ns);

	for (; i < run->count; i++) {
		const struct chunk *chunk = &run->chunks[i];
		const struct chunk_header *header = &chunk->header;
		uint64_t missing = chunk_missing_before(painter->trace, chunk);

		if (missing)
			add_gap(painter, gaps, i ? chunk[-1].header.last_ns : header->first_ns,
				header->first_ns, (struct gap){ missing, GAP_MISSING });
		if (header->first_ns >= window.to_ns)
			break;
		if (chunk->bad)
			add_gap(painter, gaps, header->first_ns, header->last_ns,
				(struct gap){ header->count, GAP_DAMAGED });
	}
}

static void paint_notes(const struct track_painter *painter, struct row *gaps)
{
	const struct thread_parts *thread = painter->thread;
	struct time_window window = painter->painting->scale.window;
	size_t i = COUNT_LEADING(note, thread->notes, thread->note_count,
				 note->time_ns < window.from_ns);

	for (; i < thread->note_count && thread->notes[i].time_ns < window.to_ns; i++) {
		const struct event *note = &thread->notes[i];

		if (note->type == EVENT_GAP)
			add_gap(painter, gaps, note->time_ns, note->time_ns, *note->gap);
		else
			add_item(painter, &painter->painting->picture->tracks[TRACK_PROCESS],
				 TRACK_PROCESS,
				 (struct item){ note->time_ns, note->time_ns, NO_VALUE, .weight = 1,
						.text = process_what_name(note->process->what) });
	}
}

void paint_tracks(struct painting *painting, uint32_t thread, struct text_set *texts)
{
	const struct trace *trace = painting->cache->trace;
	const struct track_painter painter = { painting, trace, &trace->storage->threads[thread],
					       texts };
	struct row marks = { 0 }, gaps = { 0 };

	for (size_t i = 0; i < KERNEL_KINDS; i++) {
		enum chunk_kind kind = kernel_kinds[i].chunk;
		enum track track = track_of_kind(kind);
		struct row own = { 0 };

		paint_kind(&painter, kind,
			   track == TRACK_MARKS || track == TRACKS
				   ? &own
				   : &painting->picture->tracks[track]);
		VECTOR_FOR_EACH(item, &own.items)
			VECTOR_PUSH(&marks.items, *item);
		VECTOR_DEINIT(&own.items);
		find_lost_chunks(&painter, &painter.thread->kernel[i], &gaps);
	}
	find_lost_chunks(&painter, &painter.thread->calls, &gaps);
	find_lost_chunks(&painter, &painter.thread->kernel_calls, &gaps);
	paint_notes(&painter, &gaps);
	add_in_order(&painter, TRACK_MARKS, &marks);
	split_off_losses(&painter, &gaps);
	add_in_order(&painter, TRACK_GAPS, &gaps);
}
