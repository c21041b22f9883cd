// Chooses among a trace's counters. Their periods are in different units, so none may be added up.
#pragma once

#include "trace/reader.h"

// A profile is of the calls, unless there are only samples.
static inline bool trace_has_only_samples(const struct trace *trace)
{
	return trace->totals.samples && !trace->has_calls;
}

// `name` is a counter's, perhaps without its modifiers as in "cycles" for "cycles:u", or its place
// in the trace from 1. NULL takes the first that has samples. It fills in `trace->by_counter`.
struct error *counter_choose(struct trace *trace, const char *name, uint32_t *counter);

// "'cycles', 'faults'": those that have samples, but for `left_out`. The result is NULL if there is
// none, and the caller frees it.
char *counters_describe(const struct trace *trace, uint32_t left_out);
