// Puts a recording's records in time order, holding only as many as are out of order.
//
// perf empties each CPU's ring in turn, and marks the rounds. But old files and folders have no
// such marks, so the survey notes instead, for each block of records, the earliest time that is
// still to come. All that is held from before that time can go.
#pragma once

#include "import/perf_data/stream.h"

// For the survey: notes each record of the kernel's as `stream` gives it. `*last_time` starts at 0.
void perf_order_note(struct perf_part *part, const struct perf_stream *stream,
		     const struct perf_entry *entry, const struct perf_record *record,
		     uint64_t *last_time);
void perf_order_end_notes(struct perf_part *part);

struct perf_order_listener {
	void *context;
	struct error *(*take)(void *context, const struct perf_record *record);
	// Tells of records that are missing, which are `lost` or LOST_UNKNOWN.
	void (*miss)(void *context, uint64_t lost, const char *why);
};

// `*late_count` is of records that came too late for their place, since too many were held.
struct error *perf_order_replay(const struct perf_data *data,
				const struct perf_order_listener *listener, uint64_t *late_count);
