#include "analysis/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"
#include "base/vector.h"

struct leaf_filter {
	struct event_stream stream;
	struct event_stream *source;
	struct event entry; // waits for the event after it
	bool holds_entry;
	VECTOR(struct event) out;
};

static void take_event(struct leaf_filter *filter, const struct event *event)
{
	if (filter->holds_entry && event->type == EVENT_EXIT) {
		struct event *leaf = VECTOR_PUSH(&filter->out, *event);

		leaf->type = EVENT_LEAF;
		leaf->time_ns = filter->entry.time_ns;
		leaf->resumed = filter->entry.resumed;
	} else {
		if (filter->holds_entry)
			VECTOR_PUSH(&filter->out, filter->entry);
		if (event->type == EVENT_ENTER)
			filter->entry = *event;
		else
			VECTOR_PUSH(&filter->out, *event);
	}
	filter->holds_entry = event->type == EVENT_ENTER;
}

static size_t leaf_filter_next(struct event_stream *stream, const struct event **events)
{
	struct leaf_filter *filter = (struct leaf_filter *)stream;

	filter->out.count = 0;
	while (!filter->out.count) {
		const struct event *in;
		size_t count = filter->source->next(filter->source, &in);

		if (!count) {
			VECTOR_DEINIT(&filter->out);
			break;
		}
		for (size_t i = 0; i < count; i++)
			take_event(filter, &in[i]);
	}
	*events = filter->out.items;
	return filter->out.count;
}

static void leaf_filter_destroy(struct event_stream *stream)
{
	struct leaf_filter *filter = (struct leaf_filter *)stream;

	event_stream_destroy(filter->source);
	VECTOR_DEINIT(&filter->out);
	free(filter);
}

struct event_stream *leaf_filter_create(struct event_stream *source)
{
	struct leaf_filter *filter = NEW(struct leaf_filter);

	filter->stream = (struct event_stream){ .next = leaf_filter_next,
						.destroy = leaf_filter_destroy,
						.first_ns = source->first_ns };
	filter->source = source;
	return &filter->stream;
}
