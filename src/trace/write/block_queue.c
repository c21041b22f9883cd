#include "trace/write/block_queue.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"

enum {
	BLOCK_SIZE = 32 * 1024,
};

// No queue follows `next` from its own last block, which is the only place where it changes.
struct queue_block {
	struct queue_block *next;
	uint32_t holders;
	uint8_t bytes[BLOCK_SIZE];
};

static void add_block(struct block_queue *queue)
{
	struct queue_block *block = xmalloc(sizeof(*block));

	block->holders = 1;
	*(queue->last ? &queue->last->next : &queue->first) = block;
	queue->last = block;
}

static void release_first(struct block_queue *queue)
{
	struct queue_block *block = queue->first;

	if (block == queue->last)
		queue->first = queue->last = NULL;
	else
		queue->first = block->next;
	if (__atomic_sub_fetch(&block->holders, 1, __ATOMIC_ACQ_REL) == 0)
		free(block);
}

void block_queue_put(struct block_queue *queue, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part, queue->end += part) {
		size_t at = queue->end % BLOCK_SIZE;

		if (at == 0)
			add_block(queue);
		part = smaller(size - done, BLOCK_SIZE - at);
		memcpy(queue->last->bytes + at, (const uint8_t *)bytes + done, part);
	}
}

void block_queue_peek(const struct block_queue *queue, void *bytes, size_t size)
{
	const struct queue_block *block = queue->first;

	for (size_t done = 0, at = queue->start % BLOCK_SIZE, part; done < size;
	     done += part, at = 0) {
		if (done)
			block = block->next;
		part = smaller(size - done, BLOCK_SIZE - at);
		memcpy((uint8_t *)bytes + done, block->bytes + at, part);
	}
}

void block_queue_drop(struct block_queue *queue, uint64_t size)
{
	for (uint64_t passed = (queue->start % BLOCK_SIZE + size) / BLOCK_SIZE;
	     passed && queue->first; passed--)
		release_first(queue);
	queue->start += size;
}

void block_queue_take(struct block_queue *queue, struct buffer *into, size_t size)
{
	into->size = 0;
	block_queue_peek(queue, buffer_reserve(into, size), size);
	into->size = size;
	block_queue_drop(queue, size);
}

struct block_queue block_queue_share(const struct block_queue *queue)
{
	for (struct queue_block *block = queue->first; block;
	     block = block == queue->last ? NULL : block->next)
		__atomic_add_fetch(&block->holders, 1, __ATOMIC_RELAXED);
	return *queue;
}

void block_queue_deinit(struct block_queue *queue)
{
	while (queue->first)
		release_first(queue);
	*queue = (struct block_queue){ 0 };
}
