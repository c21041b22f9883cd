// Reads chunks to meet a picture's needs, and puts what it learns in the cache. Each of these may
// condemn the chunk.
#pragma once

#include "view/timeline/chunk_cache.h"

void chunk_study_summary(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus);
void chunk_study_events(struct chunk_cache *cache, struct chunk *chunk, const struct focus *focus);

// NULL if the chunk is bad, or its opening stack stays unknown.
const struct known_chunk *chunk_study_stack(struct chunk_cache *cache, struct chunk *chunk,
					    const struct focus *focus, bool may_read);
