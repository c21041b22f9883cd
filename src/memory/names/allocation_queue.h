// Holds allocations, which arrive thread by thread, until the namer has reached their time.
// Give its listener to the function source, as `function_options.allocations`. Then apply it before
// telling the namer of each sample, fork, exec or exit, and at the end of each round.
#pragma once

#include "base/vector.h"
#include "memory/names/allocation.h"
#include "memory/names/namer.h"

// All zeroes is the empty queue.
struct allocation_queue {
	VECTOR(struct allocation) held;
	size_t applied; // how many at the front are done with
	size_t sorted;  // how many at the front are in time order
};

// The queue must not move while the listener is in use.
struct allocation_listener allocation_queue_listener(struct allocation_queue *queue);

// Hands over all that happened up to `time_ns`. It is cheap when there is nothing.
void allocation_queue_apply(struct allocation_queue *queue, struct memory_namer *namer,
			    uint64_t time_ns);

void allocation_queue_deinit(struct allocation_queue *queue);
