#include "trace/streams/kernel_call_queue.h"

#include "trace/event_values.h"

void kernel_call_set_place(struct event *call, struct kernel_place place)
{
	call->values = values_join_before(NULL, event_values(call), &place, sizeof(place));
	call->has_values = call->has_place = call->in_kernel = true;
}

static void append(struct kernel_call_queue *queue, struct event event)
{
	if (event.type == EVENT_ENTER)
		kernel_call_set_place(&event,
				      *VECTOR_PUSH(&queue->places, event_kernel_place(&event)));
	else if (event.type == EVENT_EXIT)
		kernel_call_set_place(&event, queue->places.items[--queue->places.count]);
	VECTOR_PUSH(&queue->events, event);
}

static bool refill(struct kernel_call_queue *queue)
{
	const struct event *events;
	size_t count = queue->source ? queue->source->next(queue->source, &events) : 0;

	if (count == 0) {
		if (queue->source)
			event_stream_destroy(TAKE(queue->source));
		return false;
	}
	queue->events.count -= queue->first;
	if (queue->events.count)
		memmove(queue->events.items, queue->events.items + queue->first,
			queue->events.count * sizeof(struct event));
	queue->first = 0;
	for (size_t i = 0; i < count; i++)
		append(queue, events[i]);
	return true;
}

const struct event *kernel_call_queue_peek(struct kernel_call_queue *queue, size_t ahead)
{
	while (queue->first + ahead >= queue->events.count)
		if (!refill(queue))
			return NULL;
	return &queue->events.items[queue->first + ahead];
}

void kernel_call_queue_deinit(struct kernel_call_queue *queue)
{
	while (queue->first < queue->events.count) {
		struct event event = kernel_call_queue_take(queue);

		free((void *)event_values(&event));
	}
	if (queue->source)
		event_stream_destroy(queue->source);
	VECTOR_DEINIT(&queue->events);
	VECTOR_DEINIT(&queue->places);
	*queue = (struct kernel_call_queue){ 0 };
}
