// Writes one thread's events other than calls and stalls, from what a reader gave.
#pragma once

#include "cut/catalog_copy.h"
#include "cut/redact.h"

struct event_copy {
	struct catalog_copy *catalog;
	uint32_t thread; // in the cut
	// The rest starts as zeroes.
	bool has_state, has_earlier_state;
	struct sched_change state; // the last, without its waker
	struct redacted_parts redacted;
	struct buffer captures;
	VECTOR(struct sample_frame) frames;
};

void event_copy_take(struct event_copy *copy, const struct event *read);

// A state ends at its thread's last event, so this repeats the last one at the window's end.
void event_copy_extend_state(struct event_copy *copy, uint64_t to_ns);

// Writes what is pending.
void event_copy_deinit(struct event_copy *copy);
