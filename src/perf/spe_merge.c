// Writes the records of all SPE streams in time order, between perf's own records.
#include "base/memory.h"
#include "perf/session_state.h"

enum {
	// Only a wrong clock or a stalled caller lets so much wait.
	WAITING_SIZE_MAX = 64 << 20,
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

	*stream = (struct perf_spe_stream){ session, *setup, spe_sources_of(setup->midr) };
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

static void start_woken(struct perf_spe *spe)
{
	VECTOR_FOR_EACH(stream, &spe->woken) {
		(*stream)->is_listed = spe_stream_step(*stream);
		if ((*stream)->is_listed)
			heap_add(spe, *stream);
	}
	spe->woken.count = 0;
}

static void write_earliest(struct perf_spe *spe)
{
	struct perf_spe_stream *stream = spe->heap.items[0];

	spe_stream_write(stream);
	stream->is_listed = spe_stream_step(stream);
	heap_replace_first(spe, stream->is_listed ? stream : spe->heap.items[--spe->heap.count]);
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
	start_woken(spe);
	while (stream->queue.size > WAITING_SIZE_MAX)
		write_earliest(spe);
}

void perf_session_advance(struct perf_session *session, uint64_t time_ns)
{
	struct perf_spe *spe = &session->spe;

	if (!spe->streams.count)
		return;
	start_woken(spe);
	while (spe->heap.count && spe->heap.items[0]->time_ns < time_ns)
		write_earliest(spe);
	if (!spe->may_be_late && ++spe->advances % ADVANCES_BETWEEN_SWEEPS == 0)
		perf_schedule_forget_before(&session->schedule, time_ns);
}

void session_finish_spe(struct perf_session *session)
{
	perf_session_advance(session, UINT64_MAX);
	VECTOR_FOR_EACH(stream, &session->spe.streams)
		spe_stream_end(*stream);
}

void session_deinit_spe(struct perf_session *session)
{
	VECTOR_FOR_EACH(stream, &session->spe.streams) {
		spe_queue_deinit(&(*stream)->queue);
		free(*stream);
	}
	VECTOR_DEINIT(&session->spe.streams);
	VECTOR_DEINIT(&session->spe.heap);
	VECTOR_DEINIT(&session->spe.woken);
}
