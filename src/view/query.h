// The parameters of a request, checked against the trace. docs/view-api.md describes them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "trace/stream.h"

enum parameter {
	PARAMETER_FROM,
	PARAMETER_TO,
	PARAMETER_WIDTH,
	PARAMETER_FIRST_DEPTH,
	PARAMETER_DEPTHS,
	PARAMETER_FUNCTION,
	PARAMETER_THREAD,
	PARAMETER_TIME,
	PARAMETER_START,
	PARAMETER_DEPTH,
	PARAMETER_WITHIN,
	PARAMETER_TRACK,
	PARAMETER_DIRECTION,
	PARAMETER_NESTED,
	PARAMETER_THREADS,
	PARAMETER_Q,
	PARAMETERS,
};

// Sets of parameters are made of these.
#define TAKES(name) (1U << PARAMETER_##name)

enum track {
	TRACK_CALLS,
	TRACK_KERNEL,
	TRACK_SYSCALLS,
	TRACK_STATES,
	TRACK_WAKEUPS,
	TRACK_MEMORY,
	TRACK_SAMPLES,
	TRACK_MARKS,
	TRACK_STALLS,
	TRACK_GAPS,
	TRACK_PROCESS,
	TRACKS,
};

extern const char *const track_names[TRACKS];

enum direction {
	DIRECTION_FORWARD,
	DIRECTION_BACK,
};

enum {
	QUERY_TEXT_MAX = 1024,
};

// As it came, but for percent signs.
struct query_pair {
	const char *name, *value;
};

// All zeroes is the query with no parameters.
struct query {
	unsigned given;
	uint64_t numbers[PARAMETER_THREADS]; // 0 unless given
	VECTOR(uint32_t) threads;            // in the given order, each once
	char *text;
};

// Parameters outside `taken` are ignored. The query needs `query_deinit` after a failure too.
struct error *query_parse(struct query *query, const struct query_pair *pairs, size_t count,
			  unsigned taken, unsigned required, const struct trace *trace);
void query_deinit(struct query *query);

static inline uint64_t query_number(const struct query *query, enum parameter parameter,
				    uint64_t otherwise)
{
	return query->given & 1U << parameter ? query->numbers[parameter] : otherwise;
}

// A side that cuts nothing off is as in WHOLE_TRACE.
struct time_window query_window(const struct query *query, const struct trace *trace);

// Appends the same bytes for any two queries that choose the same.
void query_put_key(const struct query *query, const struct trace *trace, struct buffer *key);

// The narrowest that holds every event.
static inline struct time_window trace_extent(const struct trace *trace)
{
	return (struct time_window){ trace->beginning_ns, trace->duration_ns + 1 };
}
