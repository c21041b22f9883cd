#include "perf/spe_queue.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct spe_piece {
	struct spe_piece *next;
	struct spe_bytes left;
	uint64_t aux_flags;
	uint8_t bytes[];
};

static void drop_first(struct spe_queue *queue)
{
	struct spe_piece *piece = queue->first;

	queue->first = piece->next;
	queue->size -= (uint64_t)(piece->left.end - piece->bytes);
	free(piece);
}

void spe_queue_deinit(struct spe_queue *queue)
{
	while (queue->first)
		drop_first(queue);
}

void spe_queue_add(struct spe_queue *queue, const void *bytes, size_t size, uint64_t aux_flags)
{
	struct spe_piece *piece = xmalloc(sizeof(*piece) + size);

	*piece = (struct spe_piece){ NULL, { piece->bytes, piece->bytes + size }, aux_flags };
	if (size)
		memcpy(piece->bytes, bytes, size);
	*(queue->first ? &queue->last->next : &queue->first) = piece;
	queue->last = piece;
	queue->size += size;
}

static void take_flags(struct spe_queue *queue, uint64_t flags)
{
	struct spe_counts *counts = &queue->decoder.counts;
	uint64_t partial_before = counts->partial_records;

	queue->mishaps.truncations += !!(flags & PERF_AUX_FLAG_TRUNCATED);
	queue->mishaps.collisions += !!(flags & PERF_AUX_FLAG_COLLISION);
	if (flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_OVERWRITE))
		spe_decoder_cut(&queue->decoder);
	// The hardware may have written none of it.
	if (flags & PERF_AUX_FLAG_PARTIAL)
		counts->partial_records = partial_before + 1;
	if (flags & PERF_AUX_FLAG_OVERWRITE) {
		queue->is_after_break = true;
		queue->has_repeated = false;
	}
}

// A snapshot is all that the buffer held. Only its times tell whether it reaches back to the last.
static bool is_repeat(struct spe_queue *queue, const struct spe_record *record)
{
	if (spe_has(record, SPE_TIMESTAMP) && record->payloads[SPE_TIMESTAMP] <= queue->ticks) {
		queue->mishaps.repeated_records++;
		return queue->has_repeated = true;
	}
	queue->mishaps.holes += !queue->has_repeated;
	return queue->is_after_break = false;
}

const struct spe_record *spe_queue_next(struct spe_queue *queue)
{
	const struct spe_record *record;

	do
		record = spe_decode(&queue->decoder, &queue->first->left);
	while (record && queue->is_after_break && is_repeat(queue, record));
	if (!record) {
		take_flags(queue, queue->first->aux_flags);
		drop_first(queue);
	} else if (spe_has(record, SPE_TIMESTAMP)) {
		queue->ticks = record->payloads[SPE_TIMESTAMP];
	}
	return record;
}
