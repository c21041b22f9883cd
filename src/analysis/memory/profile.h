// Sums sampled accesses by data, code and level, and finds the shared cache lines.
#pragma once

#include "analysis/memory/line_watch.h"
#include "analysis/memory/sharing.h"
#include "base/map.h"
#include "trace/stream.h"

enum {
	CYCLE_BANDS = 33,
	// Offsets are told apart in heap blocks up to this size. A larger one is taken for an
	// array.
	BLOCK_FIELDS_SIZE_MAX = 4096,
};

static inline uint64_t cycle_band_start(unsigned band)
{
	return UINT64_C(1) << band >> 1;
}

// Each count of a fact comes with that of the samples which could tell.
struct memory_tally {
	struct memory_cost cost;
	uint64_t loads, stores;
	uint64_t with_latency, latency;
	uint64_t with_tlb, tlb_misses, tlb_miss_amount;
	uint64_t with_node, remote, remote_amount;
};

// All accesses of one site to one field, or to one offset of a small heap block, or else to one
// object.
struct memory_cell {
	uint32_t site, object, field;
	uint32_t offset; // or NO_OFFSET
	struct memory_tally tally;
};

#define NO_OFFSET UINT32_MAX

struct memory_profile {
	const struct trace *trace;
	enum cost_unit unit;
	struct memory_tally all;
	struct memory_cost unaddressed;
	uint64_t unaddressed_in_objects; // samples whose object is known all the same
	uint64_t uncosted;               // samples that lack the unit
	uint64_t *by_sampler;
	VECTOR(struct memory_cell) cells;
	struct memory_tally levels[MEMORY_LEVELS];
	struct memory_cost bands[CYCLE_BANDS];
	bool lacks_offsets; // there were too many cells to tell all of them apart

	struct line_watch watch;
	VECTOR(struct shared_line) shared_lines; // heaviest first

	struct map cell_of_hash;
	uint32_t *last_cell; // by site, plus 1
};

void memory_profile_init(struct memory_profile *profile, const struct trace *trace);
void memory_profile_deinit(struct memory_profile *profile);

// `stream` is in time order, or with `finds_sharing` false in any.
void profile_memory(struct memory_profile *profile, struct event_stream *stream,
		    bool finds_sharing);

void memory_tally_add(struct memory_tally *sum, const struct memory_tally *more);
