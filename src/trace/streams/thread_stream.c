// Slips a thread's notes and kernel events in among its calls, without copying those.
#include "base/memory.h"
#include "trace/streams/call_stream.h"
#include "trace/streams/kernel_cursor.h"
#include "trace/streams/nested_stream.h"

struct thread_stream {
	struct event_stream stream;
	struct event_stream *calls;
	const struct event *pending; // the rest of the calls' batch
	size_t pending_count;
	bool calls_have_ended;
	uint32_t depth;
	struct event aside; // the note or kernel event last delivered

	const struct event *notes;
	size_t note_count;
	// Each cursor is at its next event, but for those in `to_step`. Ended ones are left out.
	unsigned ready, to_step;
	struct kernel_cursor cursors[];
};

static bool is_fork(const struct event *event)
{
	return event->type == EVENT_PROCESS && event->process->what == PROCESS_FORK;
}

// At equal times a fork comes first, and the others after the calls. But the kernel's events stay
// inside a call that is cut off, as it is by the thread's last system call, and a system call
// comes before the kernel functions that it leads to.
static bool comes_before(const struct event *aside, const struct event *call)
{
	if (aside->time_ns != call->time_ns)
		return aside->time_ns < call->time_ns;
	if (aside->type == EVENT_SYSCALL && call->type == EVENT_ENTER && call->in_kernel)
		return true;
	return is_fork(aside) || (aside->type >= EVENT_SYSCALL && call->type == EVENT_EXIT &&
				  call->how == EXIT_UNFINISHED);
}

static size_t calls_before(const struct thread_stream *thread, const struct event *aside)
{
	size_t count = thread->pending_count, before = 0;

	if (count == 0 || !aside || aside->time_ns > thread->pending[count - 1].time_ns)
		return count;
	while (before < count && !comes_before(aside, &thread->pending[before]))
		before++;
	return before;
}

// A cursor steps only now, since the event that it gave last had to last until this call.
static void step_cursors(struct thread_stream *thread)
{
	for (; thread->to_step; thread->to_step &= thread->to_step - 1) {
		int index = __builtin_ctz(thread->to_step);

		if (!kernel_cursor_step(&thread->cursors[index]))
			thread->ready &= ~(1U << index);
	}
}

// `*owner` gets the bit of the event's cursor, or 0 for a note.
static const struct event *next_aside(const struct thread_stream *thread, unsigned *owner)
{
	const struct event *first = NULL, *note = thread->note_count ? thread->notes : NULL;

	for (unsigned index = 0; thread->ready >> index; index++) {
		const struct event *event = &thread->cursors[index].event;

		if (thread->ready >> index & 1 && (!first || event->time_ns < first->time_ns)) {
			first = event;
			*owner = 1U << index;
		}
	}
	if (first && !(note && comes_before(note, first)))
		return first;
	*owner = 0;
	return note;
}

static size_t next_events(struct event_stream *stream, const struct event **events)
{
	struct thread_stream *thread = (struct thread_stream *)stream;
	unsigned owner = 0;

	if (thread->pending_count == 0 && !thread->calls_have_ended) {
		thread->pending_count = thread->calls->next(thread->calls, &thread->pending);
		thread->calls_have_ended = thread->pending_count == 0;
	}
	step_cursors(thread);

	const struct event *aside = next_aside(thread, &owner);
	size_t count = calls_before(thread, aside);

	if (count > 0) {
		const struct event *last = &thread->pending[count - 1];

		thread->depth = last->depth + (last->type == EVENT_ENTER);
		*events = thread->pending;
		thread->pending += count;
		thread->pending_count -= count;
		return count;
	}
	if (!aside)
		return 0;
	thread->aside = *aside;
	thread->aside.depth = thread->depth;
	thread->to_step = owner;
	if (!owner) {
		thread->notes++;
		thread->note_count--;
	}
	*events = &thread->aside;
	return 1;
}

static void destroy_stream(struct event_stream *stream)
{
	struct thread_stream *thread = (struct thread_stream *)stream;

	for (unsigned index = 0; thread->ready >> index; index++)
		kernel_cursor_deinit(&thread->cursors[index]);
	event_stream_destroy(thread->calls);
	free(thread);
}

static size_t notes_in(const struct thread_parts *parts, struct time_window window,
		       const struct event **first)
{
	const struct event *notes = parts->notes;
	size_t count = parts->note_count;

	for (; count > 0 && notes->time_ns < window.from_ns; count--)
		notes++;
	while (count > 0 && notes[count - 1].time_ns >= window.to_ns)
		count--;
	*first = notes;
	return count;
}

static struct event_stream *all_calls_create(struct trace *trace, uint32_t thread,
					     struct time_window window, struct progress *progress)
{
	struct event_stream *user =
		call_stream_create(trace, thread, CHUNK_CALLS, window, progress);

	if (trace->storage->threads[thread].kernel_calls.count == 0)
		return user;
	return nested_stream_create(
		user, call_stream_create(trace, thread, CHUNK_KERNEL_CALLS, window, progress),
		window);
}

struct event_stream *thread_stream_create(struct trace *trace, uint32_t thread,
					  struct time_window window, struct progress *progress)
{
	struct event_stream *calls = all_calls_create(trace, thread, window, progress);
	const struct event *notes;
	size_t note_count = notes_in(&trace->storage->threads[thread], window, &notes);
	struct kernel_cursor cursors[KERNEL_KINDS];
	size_t cursor_count = 0;
	uint64_t first_ns = calls->first_ns;

	for (size_t i = 0; i < KERNEL_KINDS; i++) {
		cursors[cursor_count] =
			kernel_cursor_over(trace, thread, kernel_kinds[i].chunk, window, progress);

		uint64_t cursor_ns = kernel_cursor_first_ns(&cursors[cursor_count]);

		cursor_count += cursor_ns != UINT64_MAX;
		first_ns = cursor_ns < first_ns ? cursor_ns : first_ns;
	}
	if (note_count == 0 && cursor_count == 0)
		return calls;
	if (note_count > 0 && notes->time_ns < first_ns)
		first_ns = notes->time_ns;

	struct thread_stream *created =
		xcalloc(1, sizeof(*created) + cursor_count * sizeof(*cursors));

	created->stream = (struct event_stream){ next_events, destroy_stream, first_ns };
	created->calls = calls;
	created->notes = notes;
	created->note_count = note_count;
	created->ready = created->to_step = (1U << cursor_count) - 1;
	for (size_t i = 0; i < cursor_count; i++)
		created->cursors[i] = cursors[i];
	return &created->stream;
}

uint64_t thread_stream_work(struct trace *trace, uint32_t thread, struct time_window window)
{
	uint64_t events = call_stream_work(trace, thread, CHUNK_CALLS, window) +
			  call_stream_work(trace, thread, CHUNK_KERNEL_CALLS, window);

	for (size_t i = 0; i < KERNEL_KINDS; i++) {
		struct kernel_cursor cursor =
			kernel_cursor_over(trace, thread, kernel_kinds[i].chunk, window, NULL);

		events += kernel_cursor_work(&cursor);
	}
	return events;
}

uint64_t thread_stream_end_ns(const struct trace *trace, uint32_t thread, struct time_window window)
{
	uint64_t end_ns = trace->storage->threads[thread].end_ns;

	return end_ns < window.to_ns ? end_ns : window.to_ns;
}
