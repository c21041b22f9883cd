// What is drawn of one thread.
#pragma once

#include "view/timeline/row.h"
#include "view/timeline/timeline.h"

enum track {
	TRACK_SYSCALLS, // a value is the ABI above a 32-bit number
	TRACK_STATES,
	TRACK_STALLS,
	TRACK_WAKEUPS,
	TRACK_MEMORY,
	TRACK_SAMPLES,
	TRACK_MARKS,
	TRACK_GAPS,
	TRACK_PROCESS,
	TRACK_LOSSES, // the time that gaps took, where it is known
	TRACKS,
};

static inline bool track_has_spans(enum track track)
{
	return track <= TRACK_STALLS;
}

static inline enum point_rule track_rule(enum track track)
{
	return track == TRACK_MEMORY ? KEEP_HIGHEST : track == TRACK_GAPS ? ADD_UP : KEEP_FIRST;
}

struct call_rows {
	struct row rows[TIMELINE_DEPTH_MAX]; // from the request's first depth on
	uint32_t depth;
};

struct picture {
	struct call_rows calls, kernel;
	struct row tracks[TRACKS];
};
