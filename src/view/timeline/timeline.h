// Answers `/api/timeline`: what some pixels can show of some threads, in a time that depends on
// the pixels and not on the trace. One thread at a time may use a timeline.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "trace/stream.h"

enum {
	TIMELINE_WIDTH_MAX = 8192,
	TIMELINE_DEPTH_MAX = 1024,
	TIMELINE_THREADS_MAX = 256,
};

struct timeline_request {
	struct time_window window; // not empty, and ends by TIME_NS_MAX
	uint32_t width;            // from 1 to TIMELINE_WIDTH_MAX
	uint32_t first_depth;      // of the rows of calls that are wanted
	uint32_t depth_count;      // from 1 to TIMELINE_DEPTH_MAX
	const uint32_t *threads;   // the trace's numbers, all valid
	size_t thread_count;       // at most TIMELINE_THREADS_MAX
};

// Work is CPU time for reading chunks. What does not fit is left for the next answer.
struct timeline_limits {
	uint64_t first_work_ns, work_ns;
	size_t cache_size;
};

extern const struct timeline_limits timeline_usual_limits;

struct view_timeline;

// It opens the trace for itself.
// It reads no more than the first `size` bytes.
struct error *view_timeline_create(const char *path, uint64_t size,
				   struct view_timeline **timeline);
void view_timeline_destroy(struct view_timeline *timeline);
DEFINE_AUTO_DESTROY(view_timeline)

void view_timeline_limit(struct view_timeline *timeline, struct timeline_limits limits);

// Its own, which knows of the damage that drawing has met.
const struct trace *view_timeline_trace(const struct view_timeline *timeline);

// Does one share of the reading that an answer would need. Returns true once none is left.
bool view_timeline_prepare(struct view_timeline *timeline, const struct timeline_request *request);

// Appends one JSON object.
void view_timeline_answer(struct view_timeline *timeline, const struct timeline_request *request,
			  struct buffer *json);
