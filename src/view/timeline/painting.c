#include "view/timeline/painting.h"

bool painting_take_up(struct painting *painting, struct chunk *chunk)
{
	struct chunk_cache *cache = painting->cache;
	const struct focus *focus = &painting->focus;

	if (!painting->is_hand_to_mouth || chunk_cache_need(cache, chunk, focus) == NEEDS_NOTHING)
		return false;
	if (chunk_cache_need(cache, chunk, focus) == NEEDS_READING)
		chunk_study_summary(cache, chunk, focus);
	if (chunk_cache_need(cache, chunk, focus) == NEEDS_DECODING)
		chunk_study_events(cache, chunk, focus);
	return true;
}

void painting_put_down(struct painting *painting, const struct chunk *chunk, bool was_learnt)
{
	if (was_learnt)
		chunk_cache_forget(painting->cache, chunk);
}
