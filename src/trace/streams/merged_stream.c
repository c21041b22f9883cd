// Merges by a heap of inputs. At equal times the input that was given first comes first.
#include "base/memory.h"
#include "trace/stream.h"

enum {
	BATCH_EVENTS = 256,
};

struct input {
	struct event_stream *stream;
	const struct event *events;
	size_t count; // 0 until the stream's time has come, and between its batches
};

struct heap_entry {
	uint64_t time_ns; // no event of the input is earlier
	struct input *input;
};

struct merged_stream {
	struct event_stream stream;
	struct input *inputs;
	struct heap_entry *heap;
	size_t count;
	struct event batch[BATCH_EVENTS];
};

static bool precedes(struct heap_entry a, struct heap_entry b)
{
	return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.input < b.input);
}

static void sift_down(struct merged_stream *merged, size_t at)
{
	struct heap_entry *heap = merged->heap, moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < merged->count; at = child) {
		child += child + 1 < merged->count && precedes(heap[child + 1], heap[child]);
		if (!precedes(heap[child], moved))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static void refill_top(struct merged_stream *merged)
{
	struct input *input = merged->heap[0].input;

	input->count = input->stream->next(input->stream, &input->events);
	if (input->count > 0) {
		merged->heap[0].time_ns = input->events->time_ns;
	} else {
		event_stream_destroy(input->stream);
		merged->heap[0] = merged->heap[--merged->count];
	}
	sift_down(merged, 0);
}

// Whether the top input could deliver an event at this time before any other input's turn.
static bool top_leads_at(const struct merged_stream *merged, uint64_t time_ns)
{
	struct heap_entry entry = { time_ns, merged->heap[0].input };

	return (merged->count < 2 || precedes(entry, merged->heap[1])) &&
	       (merged->count < 3 || precedes(entry, merged->heap[2]));
}

static size_t copy_from_top(struct merged_stream *merged, size_t filled)
{
	struct input *input = merged->heap[0].input;

	do {
		merged->batch[filled++] = *input->events++;
		input->count--;
	} while (input->count > 0 && filled < BATCH_EVENTS &&
		 top_leads_at(merged, input->events->time_ns));
	if (input->count > 0) {
		merged->heap[0].time_ns = input->events->time_ns;
		sift_down(merged, 0);
	}
	return filled;
}

static size_t next_merged(struct event_stream *stream, const struct event **events)
{
	struct merged_stream *merged = (struct merged_stream *)stream;
	size_t filled = 0;

	while (merged->count > 0 && filled < BATCH_EVENTS) {
		struct input *top = merged->heap[0].input;

		if (top->count == 0) {
			// The events so far may have values, which end with the input's batch.
			if (filled > 0)
				break;
			refill_top(merged);
		} else if (filled == 0 &&
			   top_leads_at(merged, top->events[top->count - 1].time_ns)) {
			// Nothing else falls within this batch, so it goes on without a copy.
			filled = top->count;
			top->count = 0;
			*events = top->events;
			return filled;
		} else {
			filled = copy_from_top(merged, filled);
		}
	}
	*events = merged->batch;
	return filled;
}

static void destroy_merged(struct event_stream *stream)
{
	struct merged_stream *merged = (struct merged_stream *)stream;

	for (size_t i = 0; i < merged->count; i++)
		event_stream_destroy(merged->heap[i].input->stream);
	free(merged->inputs);
	free(merged->heap);
	free(merged);
}

struct event_stream *merged_stream_create(struct event_stream *const *streams, size_t count)
{
	struct merged_stream *merged = NEW(struct merged_stream);

	merged->inputs = xcalloc(count, sizeof(*merged->inputs));
	merged->heap = xcalloc(count, sizeof(*merged->heap));
	merged->count = count;
	for (size_t i = 0; i < count; i++) {
		merged->inputs[i].stream = streams[i];
		merged->heap[i] = (struct heap_entry){ streams[i]->first_ns, &merged->inputs[i] };
	}
	for (size_t i = count / 2; i-- > 0;)
		sift_down(merged, i);
	merged->stream = (struct event_stream){ next_merged, destroy_merged,
						count ? merged->heap[0].time_ns : UINT64_MAX };
	return &merged->stream;
}
