// One thread's calls, or its kernel calls, in a window, with a gap for each bad or missing chunk.
#pragma once

#include "trace/format.h"
#include "trace/stream.h"

struct event_stream *call_stream_create(struct trace *trace, uint32_t thread, enum chunk_kind kind,
					struct time_window window, struct progress *progress);
uint64_t call_stream_work(const struct trace *trace, uint32_t thread, enum chunk_kind kind,
			  struct time_window window);
