// Tells which of a recording's events sampled accesses to memory, such as with PEBS or IBS.
//
// Their attributes do not tell, since perf asks for data sources with many other samples too.
#pragma once

#include "import/perf_data/facts.h"
#include "perf/memory.h"

// All zeroes is none.
struct memory_events {
	struct map indexes;
};

void memory_events_deinit(struct memory_events *events);
void memory_events_note(struct memory_events *events, const struct perf_record *sample);
bool memory_events_have(const struct memory_events *events, const struct perf_event *event);

// Gives each a sampler in the trace, and tells the session.
void memory_events_begin(const struct memory_events *events, const struct perf_events *all,
			 const struct perf_facts *facts, struct perf_session *session,
			 struct trace_writer *writer);
