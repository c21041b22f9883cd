#include "import/perf_data/order.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "trace/event.h"

enum {
	BLOCK_SIZE = 64 * 1024,
	HELD_SIZE_MAX = 512 << 20,
	COST_OF_HOLDING = 48, // beyond a record's own bytes
};

struct held {
	uint64_t time, serial;
	uint8_t *bytes;
};

struct lane {
	struct perf_stream stream;
	uint64_t last_time;
	bool has_ended;
};

struct replay {
	const struct perf_data *data;
	const struct perf_order_listener *listener;
	VECTOR(struct lane) lanes;
	VECTOR(struct held) heap;
	uint64_t held_size, serial, given_time, late_count;
	uint64_t unsound_count;
	struct error *first_unsound;
	struct progress progress;
};

// What perf makes up, of what was there from the start, has time 0 and goes first, even from the
// end of the file. Its closing count of losses has no such claim.
static uint64_t place_of(const struct perf_record *record, uint64_t *last_time)
{
	if (record->time)
		*last_time = record->time;
	else if (record->has_time && record->type != PERF_RECORD_LOST_SAMPLES)
		return 0;
	return *last_time;
}

void perf_order_note(struct perf_part *part, const struct perf_stream *stream,
		     const struct perf_entry *entry, const struct perf_record *record,
		     uint64_t *last_time)
{
	size_t block = (stream->given_size - entry->header.size) / BLOCK_SIZE;

	while (part->floors.count <= block)
		VECTOR_PUSH(&part->floors, UINT64_MAX);
	part->floors.items[block] = smaller(part->floors.items[block], place_of(record, last_time));
}

void perf_order_end_notes(struct perf_part *part)
{
	uint64_t *floors = part->floors.items;

	for (size_t i = part->floors.count; i > 1; i--)
		floors[i - 2] = smaller(floors[i - 2], floors[i - 1]);
}

static bool goes_before(const struct held *a, const struct held *b)
{
	return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void hold(struct replay *replay, const struct perf_entry *entry, uint64_t time)
{
	const struct held new = { time, replay->serial++,
				  memcpy(xmalloc(entry->header.size), entry->bytes,
					 entry->header.size) };
	size_t at = replay->heap.count;

	VECTOR_PUSH(&replay->heap, new);
	for (; at && goes_before(&new, &replay->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		replay->heap.items[at] = replay->heap.items[(at - 1) / 2];
	replay->heap.items[at] = new;
	replay->held_size += entry->header.size + COST_OF_HOLDING;
}

static struct held take_earliest(struct replay *replay)
{
	struct held *heap = replay->heap.items;
	size_t count = --replay->heap.count, at = 0;
	const struct held earliest = heap[0], last = heap[count];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && goes_before(&heap[child + 1], &heap[child]);
		if (!goes_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return earliest;
}

static struct error *give_earliest(struct replay *replay)
{
	const struct perf_events *events = &replay->data->events;
	struct held held = take_earliest(replay);
	AUTO_FREE uint8_t *bytes = held.bytes;
	size_t size = perf_header_at(bytes, events->is_big_endian).size;
	struct perf_record record;

	replay->held_size -= size + COST_OF_HOLDING;
	replay->late_count += held.time < replay->given_time;
	replay->given_time = larger(replay->given_time, held.time);
	TRY(perf_record_parse(events, bytes, size, &record));
	return replay->listener->take(replay->listener->context, &record);
}

static struct error *give_until(struct replay *replay, uint64_t time)
{
	while (replay->heap.count &&
	       (replay->heap.items[0].time <= time || replay->held_size > HELD_SIZE_MAX))
		TRY(give_earliest(replay));
	return NULL;
}

static size_t block_of(const struct lane *lane)
{
	return lane->stream.given_size / BLOCK_SIZE;
}

static uint64_t floor_of(const struct lane *lane)
{
	const struct perf_part *part = lane->stream.part;

	return block_of(lane) < part->floors.count ? part->floors.items[block_of(lane)]
						   : UINT64_MAX;
}

// NULL once all have ended.
static struct lane *earliest_lane(const struct replay *replay)
{
	struct lane *earliest = NULL;

	VECTOR_FOR_EACH(lane, &replay->lanes)
		if (!lane->has_ended && (!earliest || floor_of(lane) < floor_of(earliest)))
			earliest = lane;
	return earliest;
}

static void take_entry(struct replay *replay, struct lane *lane, const struct perf_entry *entry)
{
	struct perf_record record;
	struct error *error =
		perf_record_parse(&replay->data->events, entry->bytes, entry->header.size, &record);

	if (!error) {
		hold(replay, entry, place_of(&record, &lane->last_time));
		return;
	}
	replay->unsound_count++;
	replay->first_unsound = error_first(replay->first_unsound, error);
}

static void read_block(struct replay *replay, struct lane *lane)
{
	uint64_t offset = lane->stream.offset;
	struct perf_entry entry;

	for (size_t block = block_of(lane); block_of(lane) == block && !lane->has_ended;) {
		lane->has_ended = !perf_stream_next(&lane->stream, &entry);
		if (!lane->has_ended && entry.header.type < TOOL_RECORD_FIRST)
			take_entry(replay, lane, &entry);
	}
	progress_advance(&replay->progress, lane->stream.offset - offset);
}

static void tell_misses(const struct replay *replay)
{
	const struct perf_order_listener *listener = replay->listener;

	if (replay->first_unsound) {
		AUTO_FREE char *why = xasprintf("damaged records were left out; the first was %s",
						replay->first_unsound->message);

		listener->miss(listener->context, replay->unsound_count, why);
	}
	if (replay->data->missing_parts)
		listener->miss(listener->context, LOST_UNKNOWN,
			       "some of the folder's data.N files are missing");
	VECTOR_FOR_EACH(lane, &replay->lanes)
		if (lane->stream.trouble)
			listener->miss(listener->context, LOST_UNKNOWN, lane->stream.trouble);
}

static void replay_deinit(struct replay *replay)
{
	VECTOR_FOR_EACH(lane, &replay->lanes)
		perf_stream_deinit(&lane->stream);
	VECTOR_DEINIT(&replay->lanes);
	VECTOR_FOR_EACH(held, &replay->heap)
		free(held->bytes);
	VECTOR_DEINIT(&replay->heap);
	error_free(replay->first_unsound);
	progress_deinit(&replay->progress);
}

struct error *perf_order_replay(const struct perf_data *data,
				const struct perf_order_listener *listener, uint64_t *late_count)
{
	CLEANUP(replay_deinit) struct replay replay = { data, listener };

	VECTOR_FOR_EACH(part, &data->parts)
		perf_stream_init(&VECTOR_PUSH(&replay.lanes, (struct lane){ 0 })->stream, data,
				 part);
	progress_init(&replay.progress, "importing", perf_data_size(data));
	for (struct lane *lane; (lane = earliest_lane(&replay));) {
		TRY(give_until(&replay, floor_of(lane)));
		read_block(&replay, lane);
	}
	TRY(give_until(&replay, UINT64_MAX));
	tell_misses(&replay);
	*late_count = replay.late_count;
	return NULL;
}
