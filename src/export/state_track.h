// Turns one thread's changes of state into slices, each of which is known once it has ended.
#pragma once

#include "export/timeline.h"

// The caller sets the first two members, and leaves the rest zero.
struct state_track {
	const struct export_job *job;
	struct timeline_writer *writer;

	bool is_open, has_slices;
	struct event event; // that began the open slice, with copies of what it points to
	struct sched_change change;
	char *waker_name;
	uint64_t flows;
};

// Takes every event of a thread, and then the end of that thread.
void state_track_add(struct state_track *track, const struct event *event);
void state_track_end(struct state_track *track);
