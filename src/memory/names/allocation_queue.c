#include "memory/names/allocation_queue.h"

#include <string.h>

#include "base/memory.h"

static void take(void *context, const struct allocation *allocation)
{
	struct allocation_queue *queue = context;

	VECTOR_PUSH(&queue->held, *allocation);
}

struct allocation_listener allocation_queue_listener(struct allocation_queue *queue)
{
	return (struct allocation_listener){ take, queue };
}

static size_t run_end(const struct allocation *list, size_t start, size_t count)
{
	size_t end = start + (start < count);

	while (end < count && list[end - 1].time_ns <= list[end].time_ns)
		end++;
	return end;
}

static void merge(struct allocation *list, size_t middle, size_t count)
{
	AUTO_FREE struct allocation *first = xreallocarray(NULL, middle, sizeof(*first));

	memcpy(first, list, middle * sizeof(*first));
	for (size_t a = 0, b = middle, out = 0; a < middle; out++)
		list[out] =
			b < count && list[b].time_ns < first[a].time_ns ? list[b++] : first[a++];
}

// Each thread's events are a run in order, so merging runs is quick. Unlike qsort, it also keeps a
// block's birth before its end where the clock gave both one time.
static void sort(struct allocation *list, size_t count)
{
	while (run_end(list, 0, count) < count) {
		for (size_t start = 0, end; start < count; start = end) {
			size_t middle = run_end(list, start, count);

			end = run_end(list, middle, count);
			if (middle < end)
				merge(list + start, middle - start, end - start);
		}
	}
}

static void take_in_new(struct allocation_queue *queue)
{
	struct allocation *list = queue->held.items;

	queue->held.count -= queue->applied;
	memmove(list, list + queue->applied, queue->held.count * sizeof(*list));
	sort(list, queue->held.count);
	queue->applied = 0;
	queue->sorted = queue->held.count;
}

void allocation_queue_apply(struct allocation_queue *queue, struct memory_namer *namer,
			    uint64_t time_ns)
{
	if (queue->sorted < queue->held.count)
		take_in_new(queue);
	while (queue->applied < queue->sorted &&
	       queue->held.items[queue->applied].time_ns <= time_ns)
		memory_namer_apply(namer, &queue->held.items[queue->applied++]);
}

void allocation_queue_deinit(struct allocation_queue *queue)
{
	VECTOR_DEINIT(&queue->held);
}
