// Finds the event nearest a time. Events last only until the next is read, so one reading chooses
// and a second, of one chunk, describes.
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/streams/kernel_cursor.h"
#include "view/routes/event_words.h"
#include "view/routes/tracks.h"

struct picker {
	struct trace *trace;
	struct progress_watcher *watcher;
	uint64_t time_ns;
	uint64_t distance; // of the best so far; at first, the most that is allowed
	bool has_pick;
	struct place place;
	// The pick is the last of so many events, in a chunk of calls or in a kernel cursor.
	struct chunk *chunk;
	size_t events;
};

static uint64_t distance_to(const struct picker *picker, uint64_t start_ns, uint64_t end_ns)
{
	if (picker->time_ns <= start_ns)
		return start_ns - picker->time_ns;
	return picker->time_ns < end_ns ? 0 : picker->time_ns - end_ns + (end_ns > start_ns);
}

// Of two that are as near, the later one wins.
static bool offer(struct picker *picker, uint64_t start_ns, uint64_t end_ns, struct chunk *chunk,
		  size_t events)
{
	uint64_t distance = distance_to(picker, start_ns, end_ns);

	if (distance > picker->distance ||
	    (picker->has_pick && distance == picker->distance && start_ns < picker->place.start_ns))
		return false;
	picker->has_pick = true;
	picker->distance = distance;
	picker->place.start_ns = start_ns;
	picker->place.end_ns = end_ns;
	picker->place.duration_ns = end_ns - start_ns;
	picker->chunk = chunk;
	picker->events = events;
	return true;
}

static bool is_wanted(struct picker *picker)
{
	picker->watcher->watch(picker->watcher, 0);
	return !picker->watcher->has_given_up;
}

static void offer_calls(struct picker *picker, struct call_reader *reader, struct chunk *chunk)
{
	uint32_t depth = picker->place.depth;
	uint64_t start_ns = chunk->header.first_ns;
	size_t read = 0, entry = 0;

	if (!call_reader_open(reader, chunk))
		return;
	for (struct event event; call_reader_next(reader, &event);) {
		read++;
		if (event.type == EVENT_ENTER && event.depth == depth) {
			start_ns = event.time_ns;
			entry = read;
		} else if (event.type == EVENT_EXIT && event.depth == depth) {
			offer(picker, start_ns, event.time_ns, chunk, entry);
		}
	}
	if (reader->decoder.stack.frames.count > depth)
		offer(picker, start_ns, call_reader_reach_ns(reader, chunk), chunk, entry);
}

static void offer_stalls(struct picker *picker, struct call_reader *reader, struct chunk *chunk)
{
	if (!chunk->header.stalls || !call_reader_open(reader, chunk))
		return;
	for (struct event event; call_reader_next(reader, &event);)
		if (event.type == EVENT_STALL)
			offer(picker, event.time_ns, event.time_ns + event.duration_ns, chunk, 0);
}

// Works outwards, for as long as a chunk may hold something nearer.
static void search_calls(struct picker *picker, struct call_reader *reader)
{
	if (!reader->run->count)
		return;

	__auto_type offer_chunk = picker->place.track == TRACK_STALLS ? offer_stalls : offer_calls;
	struct chunk *left = chunk_at_time(reader->run, picker->time_ns), *right = left;

	offer_chunk(picker, reader, left);
	while (is_wanted(picker)) {
		uint64_t to_left = left == reader->run->chunks
					   ? UINT64_MAX
					   : distance_to(picker, left[-1].header.first_ns,
							 call_reader_reach_ns(reader, left - 1));
		uint64_t to_right = right + 1 == chunks_end(reader->run)
					    ? UINT64_MAX
					    : right[1].header.first_ns - picker->time_ns;

		if (smaller(to_left, to_right) > picker->distance ||
		    (picker->has_pick && !picker->distance))
			return;
		offer_chunk(picker, reader, to_left < to_right ? --left : ++right);
	}
}

static bool put_from_calls(struct json *json, struct picker *picker)
{
	const struct place *place = &picker->place;
	CLEANUP(call_reader_deinit) struct call_reader reader;
	CLEANUP(found_call_deinit) struct found_call call = { 0 };

	call_reader_init(&reader, picker->trace, place->thread,
			 place->track == TRACK_KERNEL ? CHUNK_KERNEL_CALLS : CHUNK_CALLS);
	search_calls(picker, &reader);
	if (!picker->has_pick)
		return false;
	if (place->track == TRACK_STALLS) {
		const struct event stall = { .time_ns = place->start_ns,
					     .thread = place->thread,
					     .type = EVENT_STALL };

		put_other_event(json, picker->trace, place, &stall, NULL);
		return true;
	}
	if (!found_call_init(&call, &reader,
			     (struct call_spot){ picker->chunk, picker->events, place->depth }))
		return false;
	put_call_event(json, picker->trace, &call);
	return true;
}

// It reads to the stream's end, so that nothing is clipped. What it gives first may be left over
// from the chunk before, and is then `resumed`.
static struct kernel_cursor cursor_from(const struct picker *picker, const struct chunk *chunk)
{
	return kernel_cursor_over(picker->trace, picker->place.thread, chunk->header.kind,
				  (struct time_window){ chunk->header.first_ns, UINT64_MAX }, NULL);
}

// A state is known to last only until the thread's next gap.
static uint64_t state_end_ns(const struct picker *picker, uint64_t start_ns, uint64_t next_ns)
{
	const struct thread_parts *thread = &picker->trace->storage->threads[picker->place.thread];

	for (size_t i = 0; i < thread->note_count && thread->notes[i].time_ns < next_ns; i++)
		if (thread->notes[i].type == EVENT_GAP && thread->notes[i].time_ns > start_ns)
			return thread->notes[i].time_ns;
	return larger(start_ns, smaller(next_ns, thread->end_ns));
}

static bool is_on_track(const struct event *event, enum track track)
{
	return !event->resumed && event->type != EVENT_GAP &&
	       (track != TRACK_WAKEUPS || event->sched->waker_kind != WAKER_NONE);
}

static void search_kernel_run(struct picker *picker, const struct chunk_run *run)
{
	enum track track = picker->place.track;
	struct chunk *chunk = chunk_at_time(
		run, picker->time_ns - smaller(picker->distance + 1, picker->time_ns));
	CLEANUP(kernel_cursor_deinit) struct kernel_cursor cursor = cursor_from(picker, chunk);
	const struct event *event = &cursor.event;
	bool has_event = kernel_cursor_step(&cursor);

	for (size_t read = 1; has_event && event->time_ns <= picker->time_ns + picker->distance;
	     read++) {
		uint64_t start_ns = event->time_ns, end_ns = start_ns + event->duration_ns;
		bool counts = is_on_track(event, track);

		has_event = kernel_cursor_step(&cursor);
		if (track == TRACK_STATES)
			end_ns = state_end_ns(picker, start_ns,
					      has_event ? event->time_ns : UINT64_MAX);
		if (counts)
			offer(picker, start_ns, end_ns, chunk, read);
		if (read % UINT16_MAX == 0 && !is_wanted(picker))
			return;
	}
}

static bool skip_events(struct kernel_cursor *cursor, size_t count)
{
	while (count && kernel_cursor_step(cursor))
		count--;
	return !count;
}

static bool put_from_kernel_runs(struct json *json, struct picker *picker)
{
	const struct place *place = &picker->place;
	enum track stored = place->track == TRACK_WAKEUPS ? TRACK_STATES : place->track;

	for (size_t i = 0; i < ARRAY_LENGTH(track_chunks); i++) {
		const struct chunk_run *run = thread_run(
			&picker->trace->storage->threads[place->thread], track_chunks[i].kind);

		if (track_chunks[i].track == stored && run->count)
			search_kernel_run(picker, run);
	}
	if (!picker->has_pick)
		return false;

	CLEANUP(kernel_cursor_deinit)
	struct kernel_cursor pick = cursor_from(picker, picker->chunk);
	CLEANUP(kernel_cursor_deinit)
	struct kernel_cursor next = cursor_from(picker, picker->chunk);

	if (!skip_events(&pick, picker->events))
		return false;

	bool is_woken = pick.event.type == EVENT_SCHED &&
			pick.event.sched->state == SCHED_BLOCKED &&
			skip_events(&next, picker->events + 1) && next.event.type == EVENT_SCHED &&
			next.event.time_ns == place->end_ns;

	put_other_event(json, picker->trace, place, &pick.event, is_woken ? &next.event : NULL);
	return true;
}

// Only a stream of all events has the gaps that damage leaves. What such events point to lasts as
// long as the trace.
static bool put_from_notes(struct json *json, struct picker *picker)
{
	const struct place *place = &picker->place;
	enum event_type type = place->track == TRACK_GAPS ? EVENT_GAP : EVENT_PROCESS;
	struct time_window window = { picker->time_ns - smaller(picker->distance, picker->time_ns),
				      picker->time_ns + picker->distance + 1 };
	struct progress progress = { .total = thread_stream_work(picker->trace, place->thread,
								 window),
				     .watcher = picker->watcher };
	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		thread_stream_create(picker->trace, place->thread, window, &progress);
	const struct event *events;
	struct event pick;

	for (size_t count;
	     !picker->watcher->has_given_up && (count = stream->next(stream, &events));)
		for (const struct event *event = events; event < events + count; event++)
			if (event->type == type &&
			    offer(picker, event->time_ns, event->time_ns, NULL, 0))
				pick = *event;
	if (picker->has_pick)
		put_other_event(json, picker->trace, place, &pick, NULL);
	return picker->has_pick;
}

struct error *read_event(struct question *question, struct json *json)
{
	const uint64_t *numbers = question->query->numbers;
	enum track track = (enum track)numbers[PARAMETER_TRACK];
	bool has_rows = track == TRACK_CALLS || track == TRACK_KERNEL;
	struct picker picker = {
		.trace = question->trace,
		.watcher = question->selection.watcher,
		.time_ns = numbers[PARAMETER_TIME],
		.distance = numbers[PARAMETER_WITHIN],
		.place = { (uint32_t)numbers[PARAMETER_THREAD], track,
			   has_rows ? (uint32_t)numbers[PARAMETER_DEPTH] : 0 },
	};
	__auto_type put = has_rows || track == TRACK_STALLS               ? put_from_calls
			  : track == TRACK_GAPS || track == TRACK_PROCESS ? put_from_notes
									  : put_from_kernel_runs;

	json_open(json, NULL, '{');
	if (!put(json, &picker))
		json_null(json, "event");
	json_list_functions(json, question->trace);
	json_close(json, '}');
	return NULL;
}
