// A session's streams of SPE, each at the record that it will write next.
#pragma once

#include "memory/spe/sources.h"
#include "perf/memory.h"
#include "perf/spe_queue.h"

// The time of a record that has none, and can wait until every mapping is known.
#define SPE_LAST_NS (UINT64_MAX - 1)

struct perf_spe_stream {
	struct perf_session *session;
	struct perf_spe_setup setup;
	const struct spe_sources *sources;
	struct spe_queue queue;
	bool is_listed; // in the heap, or as woken

	const struct spe_record *record; // or NULL
	uint64_t time_ns;

	struct perf_task *last_task; // or NULL
	uint64_t last_ns;
	uint64_t records, other_operations, saturated_latencies; // that no tally has yet
};

// All zeroes is none.
struct perf_spe {
	struct perf_tick_clock clock;
	VECTOR(struct perf_spe_stream *) streams;
	VECTOR(struct perf_spe_stream *) heap;  // of those that have a record, the earliest first
	VECTOR(struct perf_spe_stream *) woken; // which have bytes, but no record yet
	bool may_be_late;                       // a stream gets its bytes as they are made
	uint32_t advances;
};

// Finds the next record and its time. False if the bytes so far hold none.
bool spe_stream_step(struct perf_spe_stream *stream);

void spe_stream_write(struct perf_spe_stream *stream);

// No more bytes will come.
void spe_stream_end(struct perf_spe_stream *stream);
