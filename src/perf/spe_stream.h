// A session's streams of SPE. Reading them gives items, in time order, and the session writes
// those. An import reads on a second core, so reading touches nothing else of the session.
#pragma once

#include "base/buffer.h"
#include "memory/spe/sources.h"
#include "perf/memory.h"
#include "perf/spe_queue.h"

// The time of a record that has none, and can wait until every mapping is known.
#define SPE_LAST_NS (UINT64_MAX - 1)

// The reading side of a stream, which is at the record that it will give next.
struct perf_spe_stream {
	struct perf_session *session;
	struct perf_spe_setup setup;
	const struct spe_sources *sources;
	uint32_t number; // among the session's
	struct spe_queue queue;
	bool is_listed; // in the heap, or as woken

	const struct spe_record *record; // or NULL
	uint64_t time_ns;
};

// The writing side.
struct spe_account {
	struct perf_spe_setup setup;
	struct perf_task *last_task; // or NULL
	uint64_t last_ns;
	uint64_t records, other_operations, saturated_latencies; // that no tally has yet
};

enum spe_item_kind {
	SPE_ITEM_ACCESS,
	SPE_ITEM_OTHER_OPERATION,
	SPE_ITEM_PIECE_END,
	SPE_ITEM_HOLE,
};

struct spe_item {
	uint64_t time_ns; // 0 for what is no record, which is due at once
	uint32_t stream;
	int32_t tid; // by its context packet, or -1
	uint8_t kind;
	bool has_timestamp;
	union {
		struct memory_access access;
		struct {
			struct spe_mishaps mishaps;
			struct spe_counts counts;
		};
	};
};

// All zeroes is none.
struct perf_spe {
	struct perf_tick_clock clock;
	VECTOR(struct perf_spe_stream *) streams;
	VECTOR(struct perf_spe_stream *) heap;  // of those that have a record, the earliest first
	VECTOR(struct perf_spe_stream *) woken; // which have bytes, but no record yet
	bool may_be_late;                       // a stream gets its bytes as they are made

	uint8_t apart[128];                  // so that the two cores write to no line in common
	VECTOR(struct spe_account) accounts; // by stream
	struct buffer items;                 // that were read just now
	struct feeder *feeder;               // or NULL
	const struct spe_item *next, *end;   // in its batch
	uint32_t advances;
};

// These three add items. The first finds the next record and its time, and is false if the bytes
// so far hold none.
bool spe_stream_step(struct perf_spe_stream *stream, struct buffer *items);
void spe_stream_give(const struct perf_spe_stream *stream, struct buffer *items);
void spe_stream_end(struct perf_spe_stream *stream, struct buffer *items);

void spe_item_write(struct perf_session *session, const struct spe_item *item);
