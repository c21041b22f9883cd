#include "tables/approach.h"

#include "base/numbers.h"
#include "base/search.h"
#include "trace/file/storage.h"
#include "trace/streams/call_stream.h"

// Well over the distance by which a reader moves the edge of a kernel call.
#define MARGIN_NS 10000

static uint64_t before(uint64_t time_ns, uint64_t distance_ns)
{
	return time_ns - smaller(time_ns, distance_ns);
}

struct time_window approach_window(const struct row_cursor *cursor)
{
	struct time_window window = cursor->request.selection->window;
	struct time_window bounds = cursor->request.bounds.times;

	if (bounds.to_ns <= window.from_ns || bounds.from_ns >= window.to_ns)
		return (struct time_window){ 0 };
	window.from_ns = larger(window.from_ns, before(bounds.from_ns, 1));
	return window;
}

// A chunk's calls are resumed if the one before it is damaged, which only reading that one tells.
static uint64_t within_a_chunk(const struct chunk_run *run, uint64_t time_ns)
{
	size_t begun =
		COUNT_LEADING(chunk, run->chunks, run->count, chunk->header.first_ns <= time_ns);

	if (begun == 0 || begun == run->count)
		return time_ns;
	return smaller(time_ns, run->chunks[begun - 1].header.last_ns);
}

// How a kernel call is nested among the program's depends on all that happened since it began.
uint64_t approach_kernel_calls(const struct row_cursor *cursor, uint64_t time_ns)
{
	const struct thread_parts *parts = &cursor->trace->storage->threads[cursor->thread];

	if (!parts->calls.count || !parts->kernel_calls.count)
		return time_ns;
	time_ns = before(time_ns, MARGIN_NS);

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		call_stream_create(cursor->trace, cursor->thread, CHUNK_KERNEL_CALLS,
				   (struct time_window){ time_ns, time_ns + 1 }, NULL);
	const struct event *first;

	if (stream->next(stream, &first) && first->type == EVENT_ENTER && first->resumed)
		return before(time_ns, saturated_sum(first->earlier_ns, MARGIN_NS));
	return time_ns;
}

struct event_stream *approach_stream_create(const struct row_cursor *cursor)
{
	const struct thread_parts *parts = &cursor->trace->storage->threads[cursor->thread];
	struct selection selection = *cursor->request.selection;
	uint64_t earliest_ns = selection.window.from_ns;

	selection.window = approach_window(cursor);
	selection.mark_hidden = true;
	selection.wants_only_accesses = cursor->request.table == TABLE_MEMORY;
	if (selection.window.from_ns > earliest_ns) {
		uint64_t from_ns =
			smaller(within_a_chunk(&parts->calls, selection.window.from_ns),
				within_a_chunk(&parts->kernel_calls, selection.window.from_ns));

		selection.window.from_ns =
			larger(earliest_ns, approach_kernel_calls(cursor, from_ns));
	}
	return selection_thread_stream_create(cursor->trace, &selection, cursor->thread);
}
