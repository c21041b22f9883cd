#include "analysis/filters/batch_filter.h"
#include "analysis/filters/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"
#include "trace/event_values.h"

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
		if (filter->entry.has_values) {
			leaf->values = value_store_keep(
				&filter->batches.values,
				event_copy_values(&filter->entry, event_values(event)));
			leaf->has_place = filter->entry.has_place;
			leaf->has_values = true;
		}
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

// A held entry outlives both the batch that brought it and the one being made.
static void copy_held_values(struct leaf_filter *filter)
{
	if (filter->holds_entry && filter->entry.has_values)
		filter->entry.values = value_store_keep(&filter->batches.values,
							event_copy_values(&filter->entry, NULL));
}

static void take_batch(struct batch_filter *batches, const struct event *events, size_t count)
{
	struct leaf_filter *filter = (struct leaf_filter *)batches;
	CLEANUP(value_store_deinit) struct value_store spent = batches->values;

	batches->values = (struct value_store){ 0 };
	copy_held_values(filter);
	for (size_t i = 0; i < count; i++)
		take_event(filter, &events[i]);
	copy_held_values(filter);
}

struct event_stream *leaf_filter_create(struct event_stream *source)
{
	struct leaf_filter *filter = NEW(struct leaf_filter);

	return batch_filter_start(&filter->batches, source, take_batch);
}
