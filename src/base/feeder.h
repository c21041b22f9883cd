// Has a second core fill batches, in order, a little ahead of their use. With one core, each is
// filled when it is asked for.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// Gets an empty batch. False if it is the last.
typedef bool feeder_filler(void *context, struct buffer *batch);

struct feeder *feeder_create(feeder_filler *fill, void *context);

// The batch lasts until the next call. NULL after the last.
const struct buffer *feeder_next(struct feeder *feeder);

// Returns once `fill` no longer runs.
void feeder_destroy(struct feeder *feeder);
