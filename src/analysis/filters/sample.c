#include "analysis/filters/batch_filter.h"
#include "analysis/filters/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"
#include "base/numbers.h"

struct sample_filter {
	struct batch_filter batches;
	uint32_t counter;
	const struct subtree_rules *rules;
};

// Returns false if nothing is left. Frames count from the innermost.
static bool prune_stack(struct sample *sample, const struct subtree_rules *rules)
{
	const struct sample_frame *frames = sample->frames;
	uint32_t first = sample->frame_count, end = sample->frame_count;

	while (first > 0 && !rules->excluded[frames[first - 1].function])
		first--;
	while (end > first && rules->included && !rules->included[frames[end - 1].function])
		end--;
	if (end == first || (first > 0 && !rules->mark_hidden))
		return false;
	// The missing frames would have been cut off too.
	sample->truncated &= !rules->included;
	sample->frame_count = end;
	sample->hidden_frames = end - (uint32_t)smaller(end - first, rules->max_depth);
	return true;
}

static void take_sample(struct sample_filter *filter, const struct event *event)
{
	struct sample pruned = *event->sample;

	if ((filter->counter != ALL_COUNTERS && pruned.counter != filter->counter) ||
	    (filter->rules && !prune_stack(&pruned, filter->rules)))
		return;

	struct sample *copy = *VECTOR_PUSH(&filter->batches.owned, NEW(struct sample));

	*copy = pruned;
	VECTOR_PUSH(&filter->batches.out, *event)->sample = copy;
}

static void take_batch(struct batch_filter *batches, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (event->type == EVENT_SAMPLE)
			take_sample((struct sample_filter *)batches, event);
		else
			VECTOR_PUSH(&batches->out, *event);
	}
}

struct event_stream *sample_filter_create(struct event_stream *source, uint32_t counter,
					  const struct subtree_rules *rules)
{
	struct sample_filter *filter = NEW(struct sample_filter);

	filter->counter = counter;
	filter->rules = rules;
	return batch_filter_start(&filter->batches, source, take_batch);
}
