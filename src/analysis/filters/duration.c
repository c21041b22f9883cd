// An entry is held back until its call proves long enough, and forgotten if the call ends first.
// Callers outlast their callees, so the released calls are always the bottom of the stack. Notes
// (stalls, gaps, changes of state, process events and marks) wait behind the held entries that came
// before them, and a call's marks are forgotten with it. A system call knows its length at once, so
// it never waits, and a sample has none.
#include <string.h>

#include "analysis/filters/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"
#include "base/vector.h"
#include "trace/event_values.h"

enum {
	BATCH_EVENTS = 256,
	MOST_EVENTS_PER_STEP = 2,
};

struct frame {
	uint64_t time_ns, earlier_ns;
	uint64_t stalled_ns; // the thread's sum at the entry
	uint64_t hidden_ns;
	uint64_t notes_before;
	uint64_t marks;               // made by the call itself
	struct packed_values *values; // a copy until the entry is released, or NULL
	uint32_t function;
	bool resumed, in_progress, in_kernel, has_place, in_syscall;
};

struct duration_filter {
	struct event_stream stream;
	struct event_stream *source;
	uint64_t least_ns;
	uint64_t end_ns, least_at_end_ns;
	bool mark_hidden;

	const struct event *in;
	size_t in_left;
	VECTOR(struct event) out;
	struct value_store out_values;
	VECTOR(void *) out_copies;

	uint32_t thread;
	uint64_t stalled_ns;
	VECTOR(struct frame) stack;
	size_t proven;    // frames known to be long enough
	bool has_syscall; // the last one was long enough
	size_t released;  // frames whose entry has been passed on

	VECTOR(struct event) notes; // the last of the `notes_seen`
	uint64_t notes_seen, notes_released;
};

static void emit(struct duration_filter *filter, struct event event)
{
	event.thread = filter->thread;
	event.depth = (uint32_t)filter->released;
	filter->out.items[filter->out.count++] = event;
}

// What a held note owns, or NULL.
static void *copy_in(const struct event *note)
{
	if (note->type == EVENT_MARK)
		return (void *)note->mark;
	return note->type == EVENT_SCHED ? (void *)note->sched : NULL;
}

static bool release_note(struct duration_filter *filter)
{
	uint64_t waiting = filter->notes_seen - filter->notes_released;

	if (!waiting ||
	    (filter->released < filter->stack.count &&
	     filter->stack.items[filter->released].notes_before == filter->notes_released))
		return false;

	struct event *first = filter->notes.items + filter->notes.count - waiting;

	emit(filter, *first);
	if (copy_in(first))
		VECTOR_PUSH(&filter->out_copies, copy_in(first));
	filter->notes_released++;
	waiting--;
	if (waiting <= filter->notes.count / 2) {
		memmove(filter->notes.items, first + 1, waiting * sizeof(*first));
		filter->notes.count = waiting;
	}
	return true;
}

static bool release_entry(struct duration_filter *filter)
{
	if (filter->released == filter->proven)
		return false;

	struct frame *frame = &filter->stack.items[filter->released];
	const struct packed_values *values =
		frame->values ? value_store_keep(&filter->out_values, TAKE(frame->values)) : NULL;

	emit(filter, (struct event){ .type = EVENT_ENTER,
				     .time_ns = frame->time_ns,
				     .function = frame->function,
				     .resumed = frame->resumed,
				     .in_progress = frame->in_progress,
				     .in_kernel = frame->in_kernel,
				     .has_place = frame->has_place,
				     .in_syscall = frame->in_syscall,
				     .has_values = values != NULL,
				     .earlier_ns = frame->earlier_ns,
				     .values = values });
	filter->released++;
	return true;
}

static void hold_entry(struct duration_filter *filter, const struct event *event)
{
	struct packed_values *values = event->has_values ? event_copy_values(event, NULL) : NULL;

	VECTOR_PUSH(&filter->stack, (struct frame){ .time_ns = event->time_ns,
						    .earlier_ns = event->earlier_ns,
						    .stalled_ns = filter->stalled_ns,
						    .notes_before = filter->notes_seen,
						    .values = values,
						    .function = event->function,
						    .resumed = event->resumed,
						    .in_progress = event->in_progress,
						    .in_kernel = event->in_kernel,
						    .has_place = event->has_place,
						    .in_syscall = event->in_syscall });
}

// One allocation, with the waker's name behind it.
static struct sched_change *copy_change(const struct sched_change *change)
{
	size_t name_size = change->waker_name ? strlen(change->waker_name) + 1 : 0;
	struct sched_change *copy = xmalloc(sizeof(*copy) + name_size);

	*copy = *change;
	if (name_size)
		copy->waker_name = memcpy(copy + 1, change->waker_name, name_size);
	return copy;
}

static struct mark *copy_mark(const struct mark *mark)
{
	size_t text_size = strlen(mark->text) + 1;
	struct mark *copy = xmalloc(sizeof(*copy) + text_size);

	*copy = (struct mark){ memcpy(copy + 1, mark->text, text_size), mark->truncated };
	return copy;
}

static void hold_note(struct duration_filter *filter, const struct event *event)
{
	bool is_frequent = event->type == EVENT_STALL || event->type == EVENT_SCHED ||
			   event->type == EVENT_MARK;

	// Settling the open calls here keeps notes from piling up. This one may lie inside a stall.
	while (is_frequent && filter->proven < filter->stack.count) {
		const struct frame *frame = &filter->stack.items[filter->proven];
		uint64_t stalled_ns = filter->stalled_ns - frame->stalled_ns;
		uint64_t age_ns = event->time_ns - frame->time_ns;

		if (age_ns < stalled_ns || age_ns - stalled_ns < filter->least_ns)
			break;
		filter->proven++;
	}
	if (event->type == EVENT_STALL)
		filter->stalled_ns += event->duration_ns;

	struct event *held = VECTOR_PUSH(&filter->notes, *event);

	if (event->type == EVENT_SCHED)
		held->sched = copy_change(event->sched);
	if (event->type == EVENT_MARK) {
		held->mark = copy_mark(event->mark);
		if (filter->stack.count)
			VECTOR_LAST(&filter->stack)->marks++;
	}
	filter->notes_seen++;
}

// Removes the last `count` marks from among the held notes.
static void forget_marks(struct duration_filter *filter, uint64_t count)
{
	struct event *end = filter->notes.items + filter->notes.count, *first = end;

	for (uint64_t found = 0; found < count;)
		found += (--first)->type == EVENT_MARK;
	for (const struct event *note = first; note < end; note++) {
		if (note->type == EVENT_MARK)
			free(copy_in(note));
		else
			*first++ = *note;
	}
	filter->notes.count -= count;
	filter->notes_seen -= count;
}

// A kernel call is marked where it ends, since it may lie in a system call, which has no exit.
static void hide(struct duration_filter *filter, const struct event *event)
{
	if (!filter->stack.count)
		return;
	if (event->in_kernel && filter->mark_hidden && filter->released == filter->stack.count)
		hold_note(filter, &(struct event){ .type = EVENT_HIDDEN,
						   .time_ns = event->time_ns,
						   .in_kernel = true,
						   .in_syscall = event->in_syscall,
						   .duration_ns = event->duration_ns });
	else
		VECTOR_LAST(&filter->stack)->hidden_ns += event->duration_ns;
}

// Returns false if the exit must wait for entries to be released.
static bool take_exit(struct duration_filter *filter, const struct event *event)
{
	if (filter->released < filter->stack.count) {
		bool cut_off = event->time_ns == filter->end_ns;

		if (event->earlier_ns + event->duration_ns >=
		    (cut_off ? filter->least_at_end_ns : filter->least_ns)) {
			filter->proven = filter->stack.count;
			return false;
		}
		if (VECTOR_LAST(&filter->stack)->values)
			free(VECTOR_LAST(&filter->stack)->values);
		if (VECTOR_LAST(&filter->stack)->marks)
			forget_marks(filter, VECTOR_LAST(&filter->stack)->marks);
		filter->stack.count--;
		hide(filter, event);
		return true;
	}

	uint64_t hidden_ns = VECTOR_LAST(&filter->stack)->hidden_ns;

	if (hidden_ns && filter->mark_hidden)
		emit(filter, (struct event){ .type = EVENT_HIDDEN,
					     .time_ns = event->time_ns,
					     .in_syscall = event->in_syscall,
					     .duration_ns = hidden_ns });
	filter->released = filter->proven = --filter->stack.count;
	emit(filter, *event);
	return true;
}

// Likewise.
static bool take_leaf(struct duration_filter *filter, const struct event *event)
{
	bool is_kept = (event->type == EVENT_SYSCALL ? event->whole_ns : 0) >= filter->least_ns;

	if (event->type == EVENT_SYSCALL && !filter->in->in_syscall)
		filter->has_syscall = is_kept;
	if (!is_kept)
		return true;
	filter->proven = filter->stack.count;
	if (filter->released < filter->stack.count)
		return false;
	emit(filter, *event);
	return true;
}

// Returns false at the end of the source, and before the values of passed events would end.
static bool take_event(struct duration_filter *filter)
{
	if (!filter->in_left) {
		if (filter->out.count)
			return false;
		filter->in_left = filter->source->next(filter->source, &filter->in);
		if (!filter->in_left)
			return false;
		filter->thread = filter->in->thread;
	}

	const struct event *event = filter->in;
	struct event outside;

	if (event->in_syscall && !filter->has_syscall) {
		outside = *event;
		outside.in_syscall = false;
		event = &outside;
	}
	if (event->type == EVENT_ENTER)
		hold_entry(filter, event);
	else if (event->type == EVENT_HIDDEN)
		hide(filter, event);
	else if (event->type != EVENT_EXIT && !is_kernel_leaf(event) &&
		 event->type != EVENT_SAMPLE && !event_has_access(event))
		hold_note(filter, event);
	else if (!(event->type == EVENT_EXIT ? take_exit : take_leaf)(filter, event))
		return true;
	filter->in++;
	filter->in_left--;
	return true;
}

static void free_passed_copies(struct duration_filter *filter)
{
	value_store_deinit(&filter->out_values);
	VECTOR_FOR_EACH(copy, &filter->out_copies)
		free(*copy);
	filter->out_copies.count = 0;
}

static void free_buffers(struct duration_filter *filter)
{
	for (; filter->notes_released < filter->notes_seen; filter->notes_released++) {
		const struct event *note = filter->notes.items + filter->notes.count -
					   (filter->notes_seen - filter->notes_released);

		free(copy_in(note));
	}
	VECTOR_FOR_EACH(frame, &filter->stack)
		free(frame->values);
	free_passed_copies(filter);
	VECTOR_DEINIT(&filter->out_copies);
	VECTOR_DEINIT(&filter->out);
	VECTOR_DEINIT(&filter->stack);
	VECTOR_DEINIT(&filter->notes);
}

static size_t duration_filter_next(struct event_stream *stream, const struct event **events)
{
	struct duration_filter *filter = (struct duration_filter *)stream;

	filter->out.count = 0;
	free_passed_copies(filter);
	VECTOR_RESERVE(&filter->out, BATCH_EVENTS);
	while (filter->out.count + MOST_EVENTS_PER_STEP <= BATCH_EVENTS)
		if (!release_note(filter) && !release_entry(filter) && !take_event(filter))
			break;
	if (!filter->out.count)
		free_buffers(filter);
	*events = filter->out.items;
	return filter->out.count;
}

static void duration_filter_destroy(struct event_stream *stream)
{
	struct duration_filter *filter = (struct duration_filter *)stream;

	event_stream_destroy(filter->source);
	free_buffers(filter);
	free(filter);
}

struct event_stream *duration_filter_create(struct event_stream *source, uint64_t least_ns,
					    bool mark_hidden)
{
	struct duration_filter *filter = NEW(struct duration_filter);

	filter->stream = (struct event_stream){ .next = duration_filter_next,
						.destroy = duration_filter_destroy,
						.first_ns = source->first_ns };
	filter->source = source;
	filter->least_ns = filter->least_at_end_ns = least_ns;
	filter->mark_hidden = mark_hidden;
	return &filter->stream;
}

void duration_filter_set_end(struct event_stream *stream, uint64_t to_ns, uint64_t least_ns)
{
	struct duration_filter *filter = (struct duration_filter *)stream;

	filter->end_ns = to_ns;
	filter->least_at_end_ns = least_ns;
}
