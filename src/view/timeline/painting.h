// What the painters share while they make one answer.
#pragma once

#include "view/timeline/chunk_study.h"

struct painting {
	const struct timeline_request *request;
	struct chunk_cache *cache;
	struct focus focus;
	struct scale scale;
	struct picture *picture;
	// The cache is full, so painters learn what they need of each chunk and then forget it.
	bool is_hand_to_mouth;
};

// Call these two around drawing a chunk. The first returns what the second takes.
bool painting_take_up(struct painting *painting, struct chunk *chunk);
void painting_put_down(struct painting *painting, const struct chunk *chunk, bool was_learnt);
