// Keeps the recorder's list of claimed rings in step with a pool, and gives rings back to it.
#pragma once

#include "sources/functions/state.h"

static inline struct pool *image_pool(const struct image *image)
{
	return image->injection.pool.memory;
}

static inline struct ring_head *ring_head(const struct ring *ring)
{
	return &image_pool(ring->image)->heads[ring->index];
}

// Notes newly claimed rings and every ring's head, and adds those with news to the backlog.
void rings_survey(struct function_source *source, struct image *image);

// Whether the ring has filled so fast, in the time since it was read, that it must be polled. The
// writer of a small one is then asked to take a large one, while those are plenty.
bool ring_check_pace(struct ring *ring, uint64_t elapsed_ns);

struct ring *ring_find(const struct image *image, uint32_t index);

// Tells the writer how far the ring has been read.
void ring_publish(struct ring *ring, bool wake);

// Binds the writer to wait for the answer. False if it has withdrawn that request.
bool ring_take_request(struct ring *ring, uint32_t ticket);

// Records the events that the writer has dropped, of `total` in all. Returns whether there are any.
bool ring_report_loss(struct function_source *source, struct ring *ring, uint64_t total);

// Records what threads without a ring have lost, and what the probes could not ask for.
void image_report_losses(struct function_source *source, struct image *image);

// Records that the pool's contents cannot be right, and skips what the ring, if any, holds.
void ring_report_damage(struct function_source *source, struct image *image, struct ring *ring);

// After damage, takes back the rings that no known thread owns. Their writers then claim anew.
void image_repair(struct image *image);

// Frees the ring for another thread.
void ring_release(struct ring *ring);
