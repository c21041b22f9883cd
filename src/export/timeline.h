// Turns events into what timeline viewers draw: a track for each thread, on which slices nest and
// instants mark a moment. Tracks come one after another, and on each, time never decreases.
#pragma once

#include <stdint.h>

#include "export/details.h"
#include "export/job.h"

#define NOT_A_CALL UINT32_MAX

#define STATE_CATEGORY "sched"
#define WAKE_UP_TITLE "[wake-up]"

enum point_phase {
	POINT_BEGIN,
	POINT_END,
	POINT_INSTANT,
};

struct point {
	enum point_phase phase;
	uint64_t time_ns;  // since the trace's start
	uint32_t function; // or NOT_A_CALL, and then there are these two
	const char *title;
	const char *category; // needs no escaping
	struct details details;
};

// A thread's states have a track of their own, beside the current one.
struct state_slice {
	uint64_t start_ns, end_ns; // which is later
	const char *title;
	bool is_first; // of its thread
	// Unless `flow` is 0, an arrow of that number leads here from the waker's track.
	uint64_t flow;
	uint32_t waker_thread;
	struct details details;
};

struct track {
	uint32_t thread;
	bool first_of_process;
	const char *process_name; // or NULL
};

struct timeline_writer {
	void (*start_track)(struct timeline_writer *writer, const struct track *track);
	void (*put_point)(struct timeline_writer *writer, const struct point *point);
	void (*put_state)(struct timeline_writer *writer, const struct state_slice *slice);
};

void timeline_write(struct export_job *job, struct timeline_writer *writer);
