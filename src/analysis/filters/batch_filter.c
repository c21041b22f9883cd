#include "analysis/filters/batch_filter.h"

static void free_owned(struct batch_filter *filter)
{
	VECTOR_FOR_EACH(memory, &filter->owned)
		free(*memory);
	filter->owned.count = 0;
}

static size_t batch_filter_next(struct event_stream *stream, const struct event **events)
{
	struct batch_filter *filter = (struct batch_filter *)stream;

	filter->out.count = 0;
	free_owned(filter);
	while (!filter->out.count) {
		const struct event *in;
		size_t count = filter->source->next(filter->source, &in);

		if (count) {
			filter->take(filter, in, count);
		} else if (filter->finish) {
			TAKE(filter->finish)(filter);
		} else {
			VECTOR_DEINIT(&filter->out);
			break;
		}
	}
	*events = filter->out.items;
	return filter->out.count;
}

static void batch_filter_destroy(struct event_stream *stream)
{
	struct batch_filter *filter = (struct batch_filter *)stream;

	if (filter->deinit)
		filter->deinit(filter);
	event_stream_destroy(filter->source);
	value_store_deinit(&filter->values);
	free_owned(filter);
	VECTOR_DEINIT(&filter->owned);
	VECTOR_DEINIT(&filter->out);
	free(filter);
}

struct event_stream *batch_filter_start(struct batch_filter *filter, struct event_stream *source,
					batch_taker *take)
{
	filter->stream = (struct event_stream){ .next = batch_filter_next,
						.destroy = batch_filter_destroy,
						.first_ns = source->first_ns };
	filter->source = source;
	filter->take = take;
	return &filter->stream;
}
