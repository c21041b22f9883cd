#include "perf/spe_stream.h"

#include "memory/spe/access.h"
#include "perf/session_state.h"

static struct spe_item *add_item(const struct perf_spe_stream *stream, struct buffer *items,
				 enum spe_item_kind kind)
{
	struct spe_item *item = (void *)buffer_reserve(items, sizeof(*item));

	items->size += sizeof(*item);
	item->time_ns = 0;
	item->stream = stream->number;
	item->kind = kind;
	return item;
}

static void end_piece(struct perf_spe_stream *stream, struct buffer *items)
{
	struct spe_item *item = add_item(stream, items, SPE_ITEM_PIECE_END);
	struct spe_queue *queue = &stream->queue;

	item->mishaps = queue->mishaps;
	item->counts = queue->decoder.counts;
	queue->mishaps = (struct spe_mishaps){ .holes = queue->mishaps.holes };
	queue->decoder.counts = (struct spe_counts){ 0 };
}

uint64_t perf_tick_clock_ns(const struct perf_tick_clock *clock, uint64_t ticks)
{
	if (clock->is_short) {
		uint64_t since = (ticks - clock->cycles) & clock->mask;

		// The kernel moves `cycles` on, so bytes that waited in a ring may lie before it.
		ticks = clock->cycles + since - (since > clock->mask / 2 ? clock->mask + 1 : 0);
	}
	return clock->scale.multiplier ? tick_scale_ns(&clock->scale, ticks) : ticks;
}

static uint64_t time_of(const struct perf_spe_stream *stream)
{
	const struct perf_session *session = stream->session;
	const struct perf_host *host = &session->setup.host;

	if (!stream->queue.ticks && !spe_has(stream->record, SPE_TIMESTAMP))
		return stream->setup.refill ? SPE_LAST_NS : session->totals.end_ns;
	return host->time_of(host->context,
			     perf_tick_clock_ns(&session->spe.clock, stream->queue.ticks));
}

bool spe_stream_step(struct perf_spe_stream *stream, struct buffer *items)
{
	struct spe_queue *queue = &stream->queue;
	const struct perf_spe_setup *setup = &stream->setup;

	for (stream->record = NULL; !stream->record;) {
		while (!queue->first)
			if (!setup->refill || !setup->refill(setup->context, stream))
				return false;
		stream->record = spe_queue_next(queue);
		if (!stream->record)
			end_piece(stream, items);
	}
	if (queue->mishaps.holes)
		add_item(stream, items, SPE_ITEM_HOLE);
	queue->mishaps.holes = 0;
	stream->time_ns = time_of(stream);
	return true;
}

// The thread id in its context packet, or -1. While a guest runs, the host's is that of EL2.
static int32_t context_of(const struct spe_record *record)
{
	enum spe_kind kind = spe_has(record, SPE_CONTEXT_EL2) ? SPE_CONTEXT_EL2 : SPE_CONTEXT_EL1;

	if (!spe_has(record, kind) || record->payloads[kind] > INT32_MAX)
		return -1;
	// 0 is the idle task, which runs no user's code.
	if (!record->payloads[kind] && spe_has(record, SPE_PC) &&
	    !spe_exception_level(record->payloads[SPE_PC]))
		return -1;
	return (int32_t)record->payloads[kind];
}

void spe_stream_give(const struct perf_spe_stream *stream, struct buffer *items)
{
	struct spe_item *item = add_item(stream, items, SPE_ITEM_ACCESS);

	item->time_ns = stream->time_ns;
	item->tid = stream->setup.ignores_context ? -1 : context_of(stream->record);
	item->has_timestamp = spe_has(stream->record, SPE_TIMESTAMP);
	if (!spe_access(stream->record, stream->sources, &item->access))
		item->kind = SPE_ITEM_OTHER_OPERATION;
	item->access.cpu = stream->setup.cpu < 0 ? NO_CPU : (uint32_t)stream->setup.cpu;
	item->access.sampler = stream->setup.sampler;
}

void spe_stream_end(struct perf_spe_stream *stream, struct buffer *items)
{
	spe_decoder_cut(&stream->queue.decoder);
	end_piece(stream, items);
}
