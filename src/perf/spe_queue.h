// The bytes of one AUX buffer that wait for their time, and the records in them.
#pragma once

#include "memory/spe/decoder.h"

// What has happened since these were last zeroed, besides what the decoder counts.
struct spe_mishaps {
	uint64_t truncations, collisions;
	uint64_t holes;            // bytes are missing for another reason
	uint64_t repeated_records; // which two snapshots share, and were left out
};

// All zeroes is the empty queue.
struct spe_queue {
	struct spe_piece *first, *last;
	uint64_t size; // of the pieces
	struct spe_decoder decoder;
	struct spe_mishaps mishaps;
	uint64_t ticks; // of the latest timestamp, or 0
	bool is_after_break, has_repeated;
};

void spe_queue_deinit(struct spe_queue *queue);

// As `perf_spe_add`.
void spe_queue_add(struct spe_queue *queue, const void *bytes, size_t size, uint64_t aux_flags);

// The next record of the first piece, which lasts until the next call. At the piece's end it takes
// the piece away, and returns NULL.
const struct spe_record *spe_queue_next(struct spe_queue *queue);
