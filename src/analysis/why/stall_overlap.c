#include "analysis/why/stall_overlap.h"

static void collect_stalls(span_list *stalls, struct trace *trace, uint32_t thread,
			   struct time_window window)
{
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = thread_stream_create(trace, thread, window, NULL);
	const struct event *events;

	for (size_t count; (count = stream->next(stream, &events));)
		for (const struct event *event = events; event < events + count; event++)
			if (event->type == EVENT_STALL)
				VECTOR_PUSH(stalls, (struct time_window){
							    event->time_ns,
							    event->time_ns + event->duration_ns });
}

static int compare_starts(const void *left, const void *right)
{
	const struct time_window *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static uint64_t shared_ns(const span_list *spans, const span_list *stalls)
{
	uint64_t total_ns = 0, counted_to_ns = 0; // stalls of different threads may overlap

	for (size_t i = 0, j = 0; i < spans->count && j < stalls->count;) {
		const struct time_window *span = &spans->items[i], *stall = &stalls->items[j];
		uint64_t from_ns = span->from_ns > stall->from_ns ? span->from_ns : stall->from_ns;
		uint64_t to_ns = span->to_ns < stall->to_ns ? span->to_ns : stall->to_ns;

		if (from_ns < counted_to_ns)
			from_ns = counted_to_ns;
		if (from_ns < to_ns) {
			total_ns += to_ns - from_ns;
			counted_to_ns = to_ns;
		}
		if (span->to_ns < stall->to_ns)
			i++;
		else
			j++;
	}
	return total_ns;
}

uint64_t stall_overlap_ns(struct trace *trace, const span_list *spans)
{
	if (!spans->count || !trace->totals.stalls)
		return 0;

	struct time_window window = { spans->items->from_ns, VECTOR_LAST(spans)->to_ns };
	span_list stalls = { 0 };

	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		collect_stalls(&stalls, trace, thread, window);
	VECTOR_SORT(&stalls, compare_starts);

	uint64_t total_ns = shared_ns(spans, &stalls);

	VECTOR_DEINIT(&stalls);
	return total_ns;
}
