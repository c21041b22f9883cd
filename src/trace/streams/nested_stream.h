// One thread's calls, with its kernel calls nested inside them.
#pragma once

#include "trace/stream.h"

// Takes over two streams of `call_stream_create`, both of `window`.
struct event_stream *nested_stream_create(struct event_stream *user, struct event_stream *kernel,
					  struct time_window window);
