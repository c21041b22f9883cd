// The common part of filters that work through their source a batch at a time.
#pragma once

#include "base/vector.h"
#include "trace/stream.h"

struct batch_filter;

// Adds to `filter->out` what is to come of these events.
typedef void batch_taker(struct batch_filter *filter, const struct event *events, size_t count);

struct batch_filter {
	struct event_stream stream;
	struct event_stream *source;
	batch_taker *take;
	void (*finish)(
		struct batch_filter *filter); // may add to `out` at the source's end; or NULL
	void (*deinit)(struct batch_filter *filter); // or NULL
	struct value_store values;                   // for `take` to use; freed with the filter
	VECTOR(void *) owned;                        // what `out` points to; freed with each batch
	VECTOR(struct event) out;
};

// `filter` is the first member of a zeroed allocation. The stream takes over that, and `source`.
struct event_stream *batch_filter_start(struct batch_filter *filter, struct event_stream *source,
					batch_taker *take);
