#include "trace/streams/kernel_cursor.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/thread_table.h"

// A thread's state lasts until its next change, so that chunk may end before the window.
static bool is_passed(const struct kernel_cursor *cursor, const struct chunk *chunk)
{
	uint64_t from_ns = cursor->window.from_ns;

	if (chunk->header.last_ns >= from_ns)
		return false;
	if (chunk->header.kind != CHUNK_SCHED)
		return true;
	if (chunk + 1 == cursor->end)
		return cursor->thread->end_ns < from_ns;
	return chunk[1].header.first_ns <= from_ns ||
	       chunk_missing_before(cursor->trace, chunk + 1);
}

struct kernel_cursor kernel_cursor_over(struct trace *trace, uint32_t thread, enum chunk_kind kind,
					struct time_window window, struct progress *progress)
{
	const struct thread_parts *parts = &trace->storage->threads[thread];
	const struct chunk_run *run = &parts->kernel[kernel_kind_index(kind)];
	struct kernel_cursor cursor = { trace, parts, window, progress };

	if (run->count == 0 || window.from_ns >= window.to_ns ||
	    window.to_ns <= run->chunks->header.first_ns)
		return cursor;
	cursor.next = run->chunks;
	cursor.end = run->chunks + run->count;
	while (cursor.next != cursor.end && is_passed(&cursor, cursor.next))
		cursor.next++;
	return cursor;
}

void kernel_cursor_deinit(struct kernel_cursor *cursor)
{
	if (cursor->loaded)
		kernel_chunk_destroy(TAKE(cursor->loaded));
}

// When the chunks that are missing before this one may have begun.
static uint64_t missing_since(const struct trace *trace, const struct chunk *chunk)
{
	const struct chunk *previous = chunk_previous(trace, chunk);

	return previous ? previous->header.last_ns : chunk->header.first_ns;
}

uint64_t kernel_cursor_first_ns(const struct kernel_cursor *cursor)
{
	if (cursor->next == cursor->end)
		return UINT64_MAX;
	return larger(missing_since(cursor->trace, cursor->next), cursor->window.from_ns);
}

uint64_t kernel_cursor_work(const struct kernel_cursor *cursor)
{
	uint64_t events = 0;

	for (const struct chunk *chunk = cursor->next;
	     chunk != cursor->end && chunk->header.first_ns < cursor->window.to_ns; chunk++)
		events += chunk->header.count;
	return events;
}

// Makes a gap of what was lost between two times, if that touches the window.
static bool report_gap(struct kernel_cursor *cursor, const struct chunk *chunk,
		       struct time_window span, struct gap gap)
{
	if (gap.lost == 0 || span.to_ns < cursor->window.from_ns ||
	    span.from_ns >= cursor->window.to_ns)
		return false;

	struct gap *kept = trace_own(cursor->trace, NEW(struct gap));

	*kept = gap;
	cursor->event = (struct event){
		.time_ns = larger(span.from_ns, cursor->window.from_ns),
		.thread = chunk->header.thread,
		.type = EVENT_GAP,
		.gap = kept,
	};
	return true;
}

// Returns true if that gave a gap.
static bool approach_next_chunk(struct kernel_cursor *cursor)
{
	struct chunk *chunk = cursor->next;
	const struct chunk_header *header = &chunk->header;

	if (chunk != cursor->missing_reported) {
		cursor->missing_reported = chunk;
		return report_gap(
			cursor, chunk,
			(struct time_window){ missing_since(cursor->trace, chunk),
					      header->first_ns },
			(struct gap){ chunk_missing_before(cursor->trace, chunk), GAP_MISSING });
	}
	if (header->first_ns >= cursor->window.to_ns) {
		cursor->next = cursor->end;
		return false;
	}
	cursor->next++;
	if (cursor->progress)
		progress_advance(cursor->progress, header->count);
	cursor->loaded = kernel_chunk_load(cursor->trace, chunk);
	return !cursor->loaded &&
	       report_gap(cursor, chunk, (struct time_window){ header->first_ns, header->last_ns },
			  (struct gap){ header->count, GAP_DAMAGED });
}

static bool has_gap_between(const struct thread_parts *thread, uint64_t from_ns, uint64_t to_ns)
{
	for (size_t i = 0; i < thread->note_count && thread->notes[i].time_ns < to_ns; i++)
		if (thread->notes[i].type == EVENT_GAP && thread->notes[i].time_ns > from_ns)
			return true;
	return false;
}

// Moves an event from before the window to its start, or returns false if it is over by then.
static bool carry_into_window(struct kernel_cursor *cursor)
{
	struct kernel_chunk *loaded = cursor->loaded;
	struct event *event = &cursor->event;
	uint64_t from_ns = cursor->window.from_ns;

	if (event->type == EVENT_SCHED) {
		if ((loaded->columns.left && kernel_chunk_next_time(loaded) <= from_ns) ||
		    has_gap_between(cursor->thread, event->time_ns, from_ns))
			return false;
		// The wake-up itself lies outside.
		loaded->sched = (struct sched_change){ .state = loaded->sched.state,
						       .cpu = loaded->sched.cpu,
						       .waker_thread = NO_THREAD };
	} else if (event->time_ns + event->duration_ns > from_ns) {
		event->duration_ns -= from_ns - event->time_ns;
	} else {
		return false;
	}
	event->time_ns = from_ns;
	event->resumed = true;
	return true;
}

static bool step_in_chunk(struct kernel_cursor *cursor)
{
	struct event *event = &cursor->event;

	while (cursor->loaded->columns.left) {
		kernel_chunk_read(cursor->loaded, event);
		if (event->time_ns >= cursor->window.to_ns)
			break;
		if (event->time_ns < cursor->window.from_ns && !carry_into_window(cursor))
			continue;
		if (event->duration_ns > cursor->window.to_ns - event->time_ns) {
			event->duration_ns = cursor->window.to_ns - event->time_ns;
			event->how = EXIT_UNFINISHED;
		}
		return true;
	}
	kernel_cursor_deinit(cursor);
	return false;
}

bool kernel_cursor_step(struct kernel_cursor *cursor)
{
	while (cursor->loaded || cursor->next != cursor->end)
		if (cursor->loaded ? step_in_chunk(cursor) : approach_next_chunk(cursor))
			return true;
	return false;
}
