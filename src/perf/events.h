// The events that a recording opened. Their attributes say how its records are laid out.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/vector.h"

enum {
	PERF_EVENTS_MAX = 1 << 16
};

struct perf_event {
	struct perf_event_attr attr; // in this machine's byte order; what an old one lacks is 0
	char *name;                  // or NULL; see `perf_event_name`
	uint32_t index;
};

// All zeroes is the empty list, for little-endian records.
struct perf_events {
	VECTOR(struct perf_event *) list;
	struct map index_of_id;
	bool is_big_endian;
};

// `name` may be NULL, and is copied. The event lasts as long as the list.
struct perf_event *perf_events_add(struct perf_events *events, const struct perf_event_attr *attr,
				   const char *name);

// Records of events whose layouts differ need PERF_SAMPLE_IDENTIFIER, and each descriptor's id.
void perf_events_add_id(struct perf_events *events, const struct perf_event *event, uint64_t id);

// NULL if no event has it.
struct perf_event *perf_events_find(const struct perf_events *events, uint64_t id);

void perf_events_deinit(struct perf_events *events);

// Its own name, or else one made from its attributes, such as "cycles:u". The caller frees it.
char *perf_event_name(const struct perf_event *event);

// Reads attributes of any version, and moves on by the size that they state.
struct error *perf_attr_read(struct cursor *in, bool is_big_endian, struct perf_event_attr *attr);
