// A queue of bytes in blocks of one size, so that memory does not fragment however long it runs.
// A copy shares the blocks, and another thread may drain it while the original goes on.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

// All zeroes is the empty queue.
struct block_queue {
	struct queue_block *first, *last;
	uint64_t start, end; // count every byte that was ever put
};

static inline uint64_t block_queue_size(const struct block_queue *queue)
{
	return queue->end - queue->start;
}

void block_queue_put(struct block_queue *queue, const void *bytes, size_t size);

// These three need `size` bytes to be there. The last replaces what `into` holds.
void block_queue_peek(const struct block_queue *queue, void *bytes, size_t size);
void block_queue_drop(struct block_queue *queue, uint64_t size);
void block_queue_take(struct block_queue *queue, struct buffer *into, size_t size);

// Nothing may be put in the copy.
struct block_queue block_queue_share(const struct block_queue *queue);
void block_queue_deinit(struct block_queue *queue);
