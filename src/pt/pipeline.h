// Decodes the streams' segments ahead of their use, on several threads. The thread that takes the
// results decodes too whenever it would otherwise wait.
#pragma once

#include "pt/flow.h"

struct pt_batch {
	struct pt_segment segment;
	struct pt_flow flow;
	struct pt_batch *next;
	bool is_ready;
};

struct pt_pipeline *pt_pipeline_create(const struct pt_job *job, struct pt_graph *graph,
				       const struct pt_stream *streams, size_t stream_count);

// Returns the first failure to read, after which every stream has ended.
struct error *pt_pipeline_destroy(struct pt_pipeline *pipeline);

// Returns the stream's next batch, or NULL at its end. The one before is reused.
const struct pt_batch *pt_pipeline_next(struct pt_pipeline *pipeline, size_t stream);
