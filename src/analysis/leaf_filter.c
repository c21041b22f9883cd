#include "analysis/batch_filter.h"
#include "analysis/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"

struct leaf_filter {
	struct batch_filter batches;
	struct event entry; // waits for the event after it
	bool holds_entry;
};

static void take_event(struct leaf_filter *filter, const struct event *event)
{
	if (filter->holds_entry && event->type == EVENT_EXIT) {
		struct event *leaf = VECTOR_PUSH(&filter->batches.out, *event);

		leaf->type = EVENT_LEAF;
		leaf->time_ns = filter->entry.time_ns;
		leaf->resumed = filter->entry.resumed;
	} else {
		if (filter->holds_entry)
			VECTOR_PUSH(&filter->batches.out, filter->entry);
		if (event->type == EVENT_ENTER)
			filter->entry = *event;
		else
			VECTOR_PUSH(&filter->batches.out, *event);
	}
	filter->holds_entry = event->type == EVENT_ENTER;
}

static void take_batch(struct batch_filter *batches, const struct event *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		take_event((struct leaf_filter *)batches, &events[i]);
}

struct event_stream *leaf_filter_create(struct event_stream *source)
{
	struct leaf_filter *filter = NEW(struct leaf_filter);

	return batch_filter_start(&filter->batches, source, take_batch);
}
