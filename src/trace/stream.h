// Events, a batch at a time. Streams stack: a filter or a merge is a stream over others.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/progress.h"
#include "trace/event.h"
#include "trace/reader.h"

struct event_stream {
	// Returns how many events `*events` holds, 0 at the end. They last until the next call.
	size_t (*next)(struct event_stream *stream, const struct event **events);
	void (*destroy)(struct event_stream *stream);
	// No event is earlier, so a merge leaves the stream alone until then.
	uint64_t first_ns;
};

static inline void event_stream_destroy(struct event_stream *stream)
{
	stream->destroy(stream);
}
DEFINE_AUTO_DESTROY(event_stream)

// From `from_ns` up to but not including `to_ns`.
struct time_window {
	uint64_t from_ns, to_ns;
};

#define WHOLE_TRACE ((struct time_window){ 0, UINT64_MAX })

// One thread's events, of every type. Only chunks in the window are read, and calls and system
// calls are clipped to it: one that began earlier is `resumed`, and one that ends later is
// unfinished. The thread's state at the window's start comes as a `resumed` change with no waker.
// Kernel calls are nested inside the user call that was open.
// A damaged chunk becomes a gap. A stream holds memory only while it is being read.
// `progress`, which may be NULL, advances in the units of `thread_stream_work`.
struct event_stream *thread_stream_create(struct trace *trace, uint32_t thread,
					  struct time_window window, struct progress *progress);
uint64_t thread_stream_work(struct trace *trace, uint32_t thread, struct time_window window);

// The same of its accesses to memory alone, and the gaps of their damaged chunks. Depths are 0.
struct event_stream *access_stream_create(struct trace *trace, uint32_t thread,
					  struct time_window window, struct progress *progress);
uint64_t access_stream_work(struct trace *trace, uint32_t thread, struct time_window window);

// The thread's last sign of life, or the window's end if that is earlier. Its last state ends
// there.
uint64_t thread_stream_end_ns(const struct trace *trace, uint32_t thread,
			      struct time_window window);

// All events of `streams` in time order. It takes over the streams, but not the array.
struct event_stream *merged_stream_create(struct event_stream *const *streams, size_t count);
