#include "export/state_track.h"

#include "base/memory.h"

static bool waker_is_shown(const struct state_track *track)
{
	const struct export_job *job = track->job;
	uint32_t waker = track->change.waker_thread;

	return waker != NO_THREAD &&
	       selection_has_thread(&job->selection, &job->trace->threads.items[waker]);
}

static void close_slice(struct state_track *track, uint64_t end_ns)
{
	if (track->is_open && end_ns > track->event.time_ns) {
		struct state_slice slice = {
			.start_ns = track->event.time_ns,
			.end_ns = end_ns,
			.title = sched_state_name(track->change.state),
			.is_first = !track->has_slices,
			.flow = waker_is_shown(track) ? ++track->flows : 0,
			.waker_thread = track->change.waker_thread,
		};

		details_add_brief(&slice.details, track->job->trace, &track->event);
		track->writer->put_state(track->writer, &slice);
		track->has_slices = true;
	}
	track->is_open = false;
	free(TAKE(track->waker_name));
}

// After a gap the state is unknown.
void state_track_add(struct state_track *track, const struct event *event)
{
	if (event->type == EVENT_SCHED || event->type == EVENT_GAP)
		close_slice(track, event->time_ns);
	if (event->type != EVENT_SCHED)
		return;
	track->is_open = true;
	track->event = *event;
	track->event.sched = &track->change;
	track->change = *event->sched;
	if (track->change.waker_name)
		track->change.waker_name = track->waker_name = xstrdup(track->change.waker_name);
}

void state_track_end(struct state_track *track)
{
	const struct export_job *job = track->job;

	if (track->is_open)
		close_slice(track, thread_stream_end_ns(job->trace, track->event.thread,
							job->selection.window));
	track->has_slices = false;
}
