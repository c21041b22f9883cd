// Hands items, in order and in batches, to a function that runs on a second core meanwhile.
// With one core, or too few items to fill a batch, the caller's thread runs it.
#pragma once

#include <stddef.h>

typedef void relay_taker(void *context, const void *items, size_t count);

struct relay *relay_create(size_t item_size, relay_taker *take, void *context);

// Returns room for the next item, which must be filled before the next call.
void *relay_next(struct relay *relay);

// Returns once every item has been taken.
void relay_destroy(struct relay *relay);
