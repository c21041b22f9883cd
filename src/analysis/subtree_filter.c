#include "analysis/filter.h"
#include "analysis/selection.h"
#include "base/memory.h"
#include "base/vector.h"

struct subtree_filter {
	struct event_stream stream;
	struct event_stream *source;
	const struct subtree_rules *rules;
	uint32_t kept_depth;   // open calls that were kept
	uint32_t hidden_depth; // open calls from the outermost hidden one inwards
	VECTOR(struct event) out;
};

static void keep(struct subtree_filter *filter, const struct event *event)
{
	struct event *copy = &filter->out.items[filter->out.count++];

	*copy = *event;
	copy->depth = filter->kept_depth;
}

static void filter_enter(struct subtree_filter *filter, const struct event *event)
{
	const struct subtree_rules *rules = filter->rules;

	if (filter->hidden_depth || rules->excluded[event->function] ||
	    filter->kept_depth == rules->max_depth) {
		filter->hidden_depth++;
	} else if (filter->kept_depth || !rules->included || rules->included[event->function]) {
		keep(filter, event);
		filter->kept_depth++;
	}
}

static void filter_exit(struct subtree_filter *filter, const struct event *event)
{
	if (filter->hidden_depth) {
		if (--filter->hidden_depth == 0 && filter->kept_depth &&
		    filter->rules->mark_hidden) {
			keep(filter, event);
			VECTOR_LAST(&filter->out)->type = EVENT_HIDDEN;
		}
	} else if (filter->kept_depth) {
		filter->kept_depth--;
		keep(filter, event);
	}
}

static size_t subtree_filter_next(struct event_stream *stream, const struct event **events)
{
	struct subtree_filter *filter = (struct subtree_filter *)stream;

	filter->out.count = 0;
	while (!filter->out.count) {
		const struct event *in;
		size_t count = filter->source->next(filter->source, &in);

		if (!count) {
			VECTOR_DEINIT(&filter->out);
			break;
		}
		VECTOR_RESERVE(&filter->out, count);
		for (const struct event *event = in; event < in + count; event++) {
			if (event->type == EVENT_ENTER)
				filter_enter(filter, event);
			else if (event->type == EVENT_EXIT)
				filter_exit(filter, event);
			else
				keep(filter, event);
		}
	}
	*events = filter->out.items;
	return filter->out.count;
}

static void subtree_filter_destroy(struct event_stream *stream)
{
	struct subtree_filter *filter = (struct subtree_filter *)stream;

	event_stream_destroy(filter->source);
	VECTOR_DEINIT(&filter->out);
	free(filter);
}

struct event_stream *subtree_filter_create(struct event_stream *source,
					   const struct subtree_rules *rules)
{
	struct subtree_filter *filter = NEW(struct subtree_filter);

	filter->stream = (struct event_stream){ .next = subtree_filter_next,
						.destroy = subtree_filter_destroy,
						.first_ns = source->first_ns };
	filter->source = source;
	filter->rules = rules;
	return &filter->stream;
}
