// Slips a thread's notes in among its calls, without copying those.
#include "base/memory.h"
#include "trace/call_stream.h"
#include "trace/storage.h"

struct thread_stream {
	struct event_stream stream;
	struct event_stream *calls;
	const struct event *pending; // the rest of the calls' batch
	size_t pending_count;
	const struct event *notes;
	size_t note_count;
	uint32_t depth;
	struct event note; // the one last delivered
};

// At equal times a fork comes before the calls, and every other note after them.
static bool comes_before(const struct event *note, const struct event *call)
{
	return note->time_ns < call->time_ns ||
	       (note->time_ns == call->time_ns && note->type == EVENT_PROCESS &&
		note->process->what == PROCESS_FORK);
}

static size_t calls_before_note(const struct thread_stream *thread)
{
	size_t count = thread->pending_count;

	if (count == 0 || thread->note_count == 0 ||
	    !comes_before(thread->notes, &thread->pending[count - 1]))
		return count;
	for (count = 0; !comes_before(thread->notes, &thread->pending[count]);)
		count++;
	return count;
}

static size_t next_events(struct event_stream *stream, const struct event **events)
{
	struct thread_stream *thread = (struct thread_stream *)stream;

	if (thread->pending_count == 0)
		thread->pending_count = thread->calls->next(thread->calls, &thread->pending);

	size_t count = calls_before_note(thread);

	if (count > 0) {
		const struct event *last = &thread->pending[count - 1];

		thread->depth = last->depth + (last->type == EVENT_ENTER);
		*events = thread->pending;
		thread->pending += count;
		thread->pending_count -= count;
	} else if (thread->note_count > 0) {
		thread->note = *thread->notes++;
		thread->note_count--;
		thread->note.depth = thread->depth;
		*events = &thread->note;
		count = 1;
	}
	return count;
}

static void destroy_stream(struct event_stream *stream)
{
	event_stream_destroy(((struct thread_stream *)stream)->calls);
	free(stream);
}

struct event_stream *thread_stream_create(struct trace *trace, uint32_t thread,
					  struct time_window window, struct progress *progress)
{
	struct event_stream *calls = call_stream_create(trace, thread, window, progress);
	const struct event *notes = trace->storage->threads[thread].notes;
	size_t count = trace->storage->threads[thread].note_count;

	for (; count > 0 && notes->time_ns < window.from_ns; count--)
		notes++;
	while (count > 0 && notes[count - 1].time_ns >= window.to_ns)
		count--;
	if (count == 0)
		return calls;

	struct thread_stream *created = NEW(struct thread_stream);
	uint64_t first_ns = notes->time_ns < calls->first_ns ? notes->time_ns : calls->first_ns;

	created->stream = (struct event_stream){ next_events, destroy_stream, first_ns };
	created->calls = calls;
	created->notes = notes;
	created->note_count = count;
	return &created->stream;
}
