// Writes the records of all SPE streams in time order, between perf's own records.
#include "base/feeder.h"
#include "base/memory.h"
#include "perf/session_state.h"

enum {
	// Only a wrong clock or a stalled caller lets so much wait.
	WAITING_SIZE_MAX = 64 << 20,
	BATCH_SIZE = 128 << 10,
	FETCH_DISTANCE = 8, // in items, which the other core has written
	ADVANCES_BETWEEN_SWEEPS = 64,
};

void perf_session_set_spe_clock(struct perf_session *session, const struct perf_tick_clock *clock)
{
	session->spe.clock = *clock;
}

static void wake(struct perf_spe_stream *stream)
{
	if (!stream->is_listed)
		VECTOR_PUSH(&stream->session->spe.woken, stream);
	stream->is_listed = true;
}

struct perf_spe_stream *perf_session_add_spe(struct perf_session *session,
					     const struct perf_spe_setup *setup)
{
	struct perf_spe_stream *stream = NEW(struct perf_spe_stream);

	*stream = (struct perf_spe_stream){ session, *setup, spe_sources_of(setup->midr),
					    (uint32_t)session->spe.streams.count };
	VECTOR_PUSH(&session->spe.accounts, (struct spe_account){ *setup });
	VECTOR_PUSH(&session->spe.streams, stream);
	session->spe.may_be_late |= !setup->refill;
	wake(stream);
	return stream;
}

static void heap_add(struct perf_spe *spe, struct perf_spe_stream *stream)
{
	size_t at = spe->heap.count;

	VECTOR_PUSH(&spe->heap, stream);
	for (; at && stream->time_ns < spe->heap.items[(at - 1) / 2]->time_ns; at = (at - 1) / 2)
		spe->heap.items[at] = spe->heap.items[(at - 1) / 2];
	spe->heap.items[at] = stream;
}

static void heap_replace_first(struct perf_spe *spe, struct perf_spe_stream *stream)
{
	struct perf_spe_stream **heap = spe->heap.items;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < spe->heap.count; at = child) {
		child += child + 1 < spe->heap.count &&
			 heap[child + 1]->time_ns < heap[child]->time_ns;
		if (stream->time_ns <= heap[child]->time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = stream;
}

static void start_woken(struct perf_spe *spe, struct buffer *items)
{
	VECTOR_FOR_EACH(stream, &spe->woken) {
		(*stream)->is_listed = spe_stream_step(*stream, items);
		if ((*stream)->is_listed)
			heap_add(spe, *stream);
	}
	spe->woken.count = 0;
}

static void read_earliest(struct perf_spe *spe, struct buffer *items)
{
	struct perf_spe_stream *stream = spe->heap.items[0];

	spe_stream_give(stream, items);
	stream->is_listed = spe_stream_step(stream, items);
	heap_replace_first(spe, stream->is_listed ? stream : spe->heap.items[--spe->heap.count]);
}

static void write_what_was_read(struct perf_session *session)
{
	struct buffer *items = &session->spe.items;

	for (size_t at = 0; at < items->size; at += sizeof(struct spe_item))
		spe_item_write(session, (const void *)(items->bytes + at));
	items->size = 0;
}

void perf_spe_add(struct perf_spe_stream *stream, const void *bytes, size_t size,
		  uint64_t aux_flags)
{
	struct perf_spe *spe = &stream->session->spe;

	if (!size && !aux_flags)
		return;
	spe_queue_add(&stream->queue, bytes, size, aux_flags);
	wake(stream);
	if (stream->setup.refill || stream->queue.size <= WAITING_SIZE_MAX)
		return;
	start_woken(spe, &spe->items);
	while (stream->queue.size > WAITING_SIZE_MAX) {
		read_earliest(spe, &spe->items);
		write_what_was_read(stream->session);
	}
	write_what_was_read(stream->session);
}

static void advance_live(struct perf_session *session, uint64_t time_ns)
{
	struct perf_spe *spe = &session->spe;

	start_woken(spe, &spe->items);
	write_what_was_read(session);
	while (spe->heap.count && spe->heap.items[0]->time_ns < time_ns) {
		read_earliest(spe, &spe->items);
		write_what_was_read(session);
	}
}

static bool fill_batch(void *context, struct buffer *batch)
{
	struct perf_spe *spe = context;

	start_woken(spe, batch);
	while (spe->heap.count && batch->size < BATCH_SIZE)
		read_earliest(spe, batch);
	return spe->heap.count;
}

static bool has_item(struct perf_spe *spe)
{
	while (spe->next == spe->end) {
		const struct buffer *batch = feeder_next(spe->feeder);

		if (!batch)
			return false;
		if (!batch->size)
			continue;
		spe->next = (const void *)batch->bytes;
		spe->end = spe->next + batch->size / sizeof(*spe->next);
	}
	return true;
}

static void advance_recorded(struct perf_session *session, uint64_t time_ns)
{
	struct perf_spe *spe = &session->spe;

	if (!spe->feeder)
		spe->feeder = feeder_create(fill_batch, spe);
	while (has_item(spe) && spe->next->time_ns < time_ns) {
		if (spe->end - spe->next > FETCH_DISTANCE) {
			__builtin_prefetch(&spe->next[FETCH_DISTANCE]);
			__builtin_prefetch((const char *)&spe->next[FETCH_DISTANCE] +
					   sizeof(*spe->next) / 2);
		}
		spe_item_write(session, spe->next++);
	}
	if (++spe->advances % ADVANCES_BETWEEN_SWEEPS == 0)
		perf_schedule_forget_before(&session->schedule, time_ns);
}

void perf_session_advance(struct perf_session *session, uint64_t time_ns)
{
	if (session->spe.may_be_late)
		advance_live(session, time_ns);
	else if (session->spe.accounts.count)
		advance_recorded(session, time_ns);
}

void session_finish_spe(struct perf_session *session)
{
	perf_session_advance(session, UINT64_MAX);
	VECTOR_FOR_EACH(stream, &session->spe.streams)
		spe_stream_end(*stream, &session->spe.items);
	write_what_was_read(session);
}

void session_deinit_spe(struct perf_session *session)
{
	if (session->spe.feeder)
		feeder_destroy(session->spe.feeder);
	VECTOR_FOR_EACH(stream, &session->spe.streams) {
		spe_queue_deinit(&(*stream)->queue);
		free(*stream);
	}
	VECTOR_DEINIT(&session->spe.streams);
	VECTOR_DEINIT(&session->spe.heap);
	VECTOR_DEINIT(&session->spe.woken);
	VECTOR_DEINIT(&session->spe.accounts);
	buffer_deinit(&session->spe.items);
}
