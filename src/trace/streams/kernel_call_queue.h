// Reads ahead in one thread's kernel calls, and gives each exit the place of its entry.
#pragma once

#include "trace/stream.h"

// Each call in it owns its values, which end in a place. All zeroes but for `source` is the start.
struct kernel_call_queue {
	struct event_stream *source;
	VECTOR(struct event) events;
	size_t first;
	VECTOR(struct kernel_place) places; // of the calls that are open after the last event
};

void kernel_call_queue_deinit(struct kernel_call_queue *queue);

// The event so many after the next one, or NULL. It lasts until the next call.
const struct event *kernel_call_queue_peek(struct kernel_call_queue *queue, size_t ahead);

// Takes the next event, which was seen to exist. The caller frees its values.
static inline struct event kernel_call_queue_take(struct kernel_call_queue *queue)
{
	return queue->events.items[queue->first++];
}

// Makes `call` a kernel function's event, with a copy of its values that the caller frees.
void kernel_call_set_place(struct event *call, struct kernel_place place);
