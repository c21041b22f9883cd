// Follows one segment's control flow through the graph.
#pragma once

#include "pt/flow_event.h"
#include "pt/steps.h"

struct pt_flow {
	struct pt_event *events;
	size_t count, capacity;
	uint64_t instructions;
	struct pt_packet_counts packets;
	bool reaches_next; // the flow is known up to the next segment's first instruction
};

// One for each worker.
struct pt_walker *pt_walker_create(const struct pt_job *job, struct pt_graph *graph);
void pt_walker_destroy(struct pt_walker *walker);

// Refills `flow`. With no TSC, its times count the instructions since the segment's start.
void pt_walker_run(struct pt_walker *walker, const struct pt_segment *segment,
		   struct pt_flow *flow);
