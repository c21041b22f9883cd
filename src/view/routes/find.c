// Reads the chunks of all threads in order of their distance, so that a near call is found soon.
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/format.h"
#include "view/routes/chunk_calls.h"
#include "view/routes/routes.h"

enum {
	BATCH_EVENTS = 256,
};

struct candidate {
	uint64_t least_distance;
	struct chunk *chunk;
};

typedef VECTOR(struct candidate) candidate_list;

struct finder {
	struct trace *trace;
	uint32_t function;
	uint64_t time_ns; // the nearest that counts is this, or going back, the one before
	bool goes_back;
	uint64_t distance; // of the best so far, or UINT64_MAX
	struct call_spot spot;
};

// UINT64_MAX on the wrong side.
static uint64_t distance_to(const struct finder *finder, uint64_t time_ns)
{
	if (finder->goes_back)
		return time_ns < finder->time_ns ? finder->time_ns - time_ns : UINT64_MAX;
	return time_ns >= finder->time_ns ? time_ns - finder->time_ns : UINT64_MAX;
}

static void add_candidates(candidate_list *list, const struct finder *finder,
			   const struct chunk_run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		const struct chunk_header *header = &run->chunks[i].header;
		uint64_t near =
			distance_to(finder, finder->goes_back ? header->last_ns : header->first_ns);
		uint64_t far =
			distance_to(finder, finder->goes_back ? header->first_ns : header->last_ns);

		if (far != UINT64_MAX && finder->function < header->functions)
			VECTOR_PUSH(list, (struct candidate){ near == UINT64_MAX ? 0 : near,
							      &run->chunks[i] });
	}
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_numbers(a->least_distance, b->least_distance)
		       ?: compare_numbers(a->chunk->offset, b->chunk->offset);
}

static void search_chunk(struct finder *finder, struct chunk *chunk)
{
	CLEANUP(call_reader_deinit) struct call_reader reader;
	struct event events[BATCH_EVENTS];
	size_t read = 0;

	call_reader_init(&reader, finder->trace, chunk->header.thread, chunk->header.kind);
	if (!call_reader_open(&reader, chunk))
		return;
	for (size_t count;
	     (count = call_decoder_run(&reader.decoder, UINT64_MAX, events, BATCH_EVENTS));
	     read += count) {
		for (size_t i = 0; i < count; i++) {
			const struct event *event = &events[i];

			if (event->function != finder->function || event->type != EVENT_ENTER ||
			    (event->resumed && !event->in_progress) ||
			    distance_to(finder, event->time_ns) >= finder->distance)
				continue;
			finder->distance = distance_to(finder, event->time_ns);
			finder->spot = (struct call_spot){ chunk, read + i + 1, event->depth };
		}
	}
}

static void search(struct finder *finder, const struct selection *selection)
{
	const struct trace *trace = finder->trace;
	struct progress_watcher *watcher = selection->watcher;
	candidate_list list = { 0 };

	for (size_t thread = 0; thread < trace->threads.count; thread++) {
		if (selection->threads && !selection->threads[thread])
			continue;
		add_candidates(&list, finder, &trace->storage->threads[thread].calls);
		add_candidates(&list, finder, &trace->storage->threads[thread].kernel_calls);
	}
	VECTOR_SORT(&list, compare_candidates);
	for (size_t i = 0; i < list.count && list.items[i].least_distance < finder->distance &&
			   !watcher->has_given_up;
	     i++) {
		search_chunk(finder, list.items[i].chunk);
		watcher->watch(watcher, (double)i / (double)list.count);
	}
	VECTOR_DEINIT(&list);
}

static bool put_found(struct json *json, const struct finder *finder)
{
	const struct chunk_header *header = &finder->spot.chunk->header;
	CLEANUP(call_reader_deinit) struct call_reader reader;
	CLEANUP(found_call_deinit) struct found_call call;

	call_reader_init(&reader, finder->trace, header->thread, header->kind);
	if (!found_call_init(&call, &reader, finder->spot))
		return false;

	struct place place = found_call_place(&call);

	json_open(json, "call", '{');
	put_place(json, &place);
	json_close(json, '}');
	return true;
}

struct error *read_find(struct question *question, struct json *json)
{
	const uint64_t *numbers = question->query->numbers;
	bool goes_back = numbers[PARAMETER_DIRECTION] == DIRECTION_BACK;
	struct finder finder = {
		.trace = question->trace,
		.function = (uint32_t)numbers[PARAMETER_FUNCTION],
		.time_ns = goes_back ? TIME_NS_MAX + 1 : 0,
		.goes_back = goes_back,
		.distance = UINT64_MAX,
	};

	if (question->query->given & TAKES(TIME))
		finder.time_ns = numbers[PARAMETER_TIME] + !goes_back;
	search(&finder, &question->selection);
	json_open(json, NULL, '{');
	if (!finder.spot.chunk || !put_found(json, &finder))
		json_null(json, "call");
	json_close(json, '}');
	return NULL;
}
