// One thread's events in memory, with a slow and plain account of what filters make of them.
#pragma once

#include "analysis/filters/filter.h"
#include "base/vector.h"

#define MODEL_FUNCTIONS 6
#define NO_CALL SIZE_MAX

struct model_call {
	size_t enter, exit; // indexes of events
	size_t parent;      // of a call, or NO_CALL
	uint64_t stalled_ns, callees_ns;
	bool kept;
};

// All zeroes is the empty model.
struct call_model {
	VECTOR(struct event) events;
	VECTOR(struct model_call) calls; // in order of entry
	VECTOR(size_t) open;
	uint64_t now_ns;

	bool included[MODEL_FUNCTIONS], excluded[MODEL_FUNCTIONS];
	struct subtree_rules rules;
	uint64_t least_ns;
};

// Each adds an event `after_ns` later than the last. A call with `earlier_ns` is resumed.
void model_enter(struct call_model *model, uint64_t after_ns, uint32_t function,
		 uint64_t earlier_ns);
void model_exit(struct call_model *model, uint64_t after_ns, enum exit_how how);
void model_stall(struct call_model *model, uint64_t after_ns, uint64_t duration_ns);

// Makes up events and filters, and marks the calls that those keep.
void model_randomise(struct call_model *model, uint64_t seed);

// The events, in batches of uneven size; and the same through the model's filters.
struct event_stream *model_stream_create(const struct call_model *model);
struct event_stream *model_filtered_stream_create(struct call_model *model, bool mark_hidden);

void model_deinit(struct call_model *model);
