// What a run of the decoder has seen, for `weft info`.
#pragma once

#include "pt/pipeline.h"

struct pt_totals {
	uint64_t bytes, instructions, errors, unlisted_errors;
	struct pt_packet_counts packets;
};

void pt_totals_add(struct pt_totals *totals, const struct pt_batch *batch);

// `before` has those of the earlier runs, which are in the trace already, and gains these.
void pt_totals_write(const struct pt_totals *totals, struct pt_totals *before,
		     const struct pt_job *job);
