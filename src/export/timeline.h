// Turns events into what timeline viewers draw: a track for each thread, on which slices nest and
// instants mark a moment. Tracks come one after another, and on each, time never decreases.
#pragma once

#include <stdint.h>

#include "export/details.h"
#include "export/job.h"

#define NOT_A_CALL UINT32_MAX

// The category of the marks that are no calls.
#define TIMELINE_OWN_CATEGORY "weft"

enum mark_phase {
	MARK_BEGIN,
	MARK_END,
	MARK_INSTANT,
};

struct mark {
	enum mark_phase phase;
	uint64_t time_ns;  // since the trace's start
	uint32_t function; // or NOT_A_CALL, and then there is a `title`
	const char *title; // needs no escaping
	struct details details;
};

struct track {
	uint32_t thread;
	bool first_of_process;
	const char *process_name; // or NULL
};

struct timeline_writer {
	void (*start_track)(struct timeline_writer *writer, const struct track *track);
	void (*put_mark)(struct timeline_writer *writer, const struct mark *mark);
};

void timeline_write(struct export_job *job, struct timeline_writer *writer);
