#include "view/routes/chunk_calls.h"

#include "base/numbers.h"
#include "base/search.h"
#include "trace/event_values.h"
#include "trace/file/thread_table.h"

void call_reader_init(struct call_reader *reader, struct trace *trace, uint32_t thread,
		      enum chunk_kind kind)
{
	*reader = (struct call_reader){
		trace,
		thread_run(&trace->storage->threads[thread], kind),
		{ .chunk.trace = trace,
		  .thread = thread,
		  .predates_in_progress = trace->minor_version < FIRST_MINOR_WITH_IN_PROGRESS },
	};
}

void call_reader_deinit(struct call_reader *reader)
{
	call_chunk_deinit(&reader->decoder.chunk);
	VECTOR_DEINIT(&reader->decoder.stack.frames);
}

bool call_reader_open(struct call_reader *reader, struct chunk *chunk)
{
	struct call_decoder *decoder = &reader->decoder;
	struct chunk *link = chunk;
	bool is_loaded = false;

	while (link->header.kept > 0 && chunk_continues(reader->trace, link))
		link--;
	for (; link <= chunk; link++) {
		if (!is_loaded)
			decoder->stack.frames.count = decoder->stack.hidden = 0;
		is_loaded = call_chunk_load(&decoder->chunk, link);
		if (is_loaded)
			call_chunk_open_stack(&decoder->chunk, &decoder->stack);
	}
	decoder->time_ns = chunk->header.first_ns;
	decoder->stall_end_ns = 0;
	return is_loaded;
}

static bool is_continued(const struct call_reader *reader, const struct chunk *chunk)
{
	return chunk + 1 < chunks_end(reader->run) && !chunk[1].bad &&
	       chunk_continues(reader->trace, chunk + 1);
}

uint64_t call_reader_reach_ns(const struct call_reader *reader, const struct chunk *chunk)
{
	if (chunk + 1 == chunks_end(reader->run))
		return reader->trace->storage->threads[reader->decoder.thread].end_ns;
	return is_continued(reader, chunk) ? chunk[1].header.first_ns : chunk->header.last_ns;
}

struct chunk *chunk_at_time(const struct chunk_run *run, uint64_t time_ns)
{
	return run->chunks + COUNT_LEADING(next, run->chunks + 1, run->count - 1,
					   next->header.first_ns <= time_ns);
}

static const struct frame *opening_frame(struct call_reader *reader, struct chunk *chunk,
					 uint32_t depth)
{
	const struct call_stack *stack = &reader->decoder.stack;

	if (chunk->header.depth_before <= depth || !call_reader_open(reader, chunk))
		return NULL;
	return depth < stack->frames.count ? &stack->frames.items[depth] : NULL;
}

// Of the chunks that begin with the same call open as `known` does, finds the furthest in the
// direction of `step`, which is 1 or -1.
static struct chunk *furthest_holder(struct call_reader *reader, struct chunk *known,
				     uint32_t depth, ptrdiff_t step)
{
	const struct frame *frame = opening_frame(reader, known, depth);

	if (!frame)
		return known;

	const struct frame wanted = *frame;
	ptrdiff_t holds = 0, may_hold = 0;

	for (const struct chunk *chunk = known;
	     step > 0 ? is_continued(reader, chunk) : chunk_continues(reader->trace, chunk);
	     may_hold++) {
		chunk += step;
		if (chunk->header.depth_before <= depth)
			break;
	}
	while (holds < may_hold) {
		// Most calls are short, so the steps double before they halve.
		ptrdiff_t tried = (ptrdiff_t)smaller((uint64_t)(2 * holds + 1),
						     (uint64_t)(holds + may_hold + 1) / 2);

		frame = opening_frame(reader, known + tried * step, depth);
		if (frame && frame->function == wanted.function &&
		    frame->start_run_ns == wanted.start_run_ns &&
		    frame->earlier_ns == wanted.earlier_ns)
			holds = tried;
		else
			may_hold = tried - 1;
	}
	return known + holds * step;
}

static void keep_event(struct event *kept, const struct event *event)
{
	free((void *)event_values(kept));
	*kept = *event;
	if (event->has_values)
		kept->values = event_copy_values(event, NULL);
}

// Reads on in the open chunk.
static bool read_to_exit(struct found_call *call, struct call_reader *reader, uint32_t depth)
{
	for (struct event event; call_reader_next(reader, &event);) {
		if (event.type == EVENT_EXIT && event.depth == depth) {
			keep_event(&call->exit, &event);
			return true;
		}
	}
	return false;
}

static void find_exit(struct found_call *call, struct call_reader *reader, struct call_spot spot)
{
	struct call_decoder *decoder = &reader->decoder;
	struct chunk *last = spot.chunk;

	if (read_to_exit(call, reader, spot.depth))
		return;
	if (is_continued(reader, last))
		last = furthest_holder(reader, last + 1, spot.depth, 1);

	bool is_open = last == spot.chunk || call_reader_open(reader, last);

	if (is_open && read_to_exit(call, reader, spot.depth))
		return;
	if (is_open && decoder->stack.frames.count > spot.depth) {
		decoder->stack.frames.count = spot.depth + 1;
		call->exit = call_decoder_abandon(decoder, call_reader_reach_ns(reader, last));
		return;
	}
	// Damage has hidden it.
	call->exit = (struct event){ .time_ns = spot.chunk->header.last_ns,
				     .type = EVENT_EXIT,
				     .how = EXIT_UNFINISHED,
				     .duration_ns = LOST_UNKNOWN };
}

static void find_entry(struct found_call *call, struct call_reader *reader, struct call_spot spot)
{
	struct chunk *first = furthest_holder(reader, spot.chunk, spot.depth, -1);
	uint32_t function = call->entry.function;

	call->entry.time_ns = first->header.first_ns;
	if (!chunk_continues(reader->trace, first) || !call_reader_open(reader, first - 1))
		return;
	for (struct event event; call_reader_next(reader, &event);)
		if (event.type == EVENT_ENTER && event.depth == spot.depth &&
		    event.function == function)
			keep_event(&call->entry, &event);
}

bool found_call_init(struct found_call *call, struct call_reader *reader, struct call_spot spot)
{
	const struct call_stack *stack = &reader->decoder.stack;
	struct event event;
	size_t read = 0;

	*call = (struct found_call){ 0 };
	if (!call_reader_open(reader, spot.chunk))
		return false;
	while (read < spot.events && call_reader_next(reader, &event))
		read++;
	if (read < spot.events || stack->frames.count <= spot.depth)
		return false;
	for (uint32_t level = 0; level <= spot.depth; level++)
		VECTOR_PUSH(&call->stack, stack->frames.items[level].function);
	if (!read)
		event = (struct event){ .thread = reader->decoder.thread,
					.function = *VECTOR_LAST(&call->stack),
					.depth = spot.depth,
					.resumed = true,
					.in_progress =
						stack->frames.items[spot.depth].in_progress };
	keep_event(&call->entry, &event);
	find_exit(call, reader, spot);
	if (!read)
		find_entry(call, reader, spot);
	call->entry.in_kernel = call->exit.in_kernel =
		spot.chunk->header.kind == CHUNK_KERNEL_CALLS;
	call->exit.duration_ns =
		smaller(call->exit.duration_ns, call->exit.time_ns - call->entry.time_ns);
	return true;
}

void found_call_deinit(struct found_call *call)
{
	free((void *)event_values(&call->entry));
	free((void *)event_values(&call->exit));
	VECTOR_DEINIT(&call->stack);
}

struct place found_call_place(const struct found_call *call)
{
	const struct event *entry = &call->entry;

	return (struct place){ entry->thread,      entry->in_kernel ? TRACK_KERNEL : TRACK_CALLS,
			       entry->depth,       entry->time_ns,
			       call->exit.time_ns, call->exit.duration_ns };
}
