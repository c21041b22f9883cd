// The ring of a perf event's records, and the AUX ring in which hardware writes packets of its own.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All zeroes is a ring that is not mapped.
struct perf_ring {
	struct perf_event_mmap_page *control;
	uint8_t *aux; // or NULL
	size_t data_size, aux_size;
};

// Each size is a power of two of pages, but `aux_size` may be 0. False, with errno set and nothing
// mapped, if the kernel refuses.
bool perf_ring_init(struct perf_ring *ring, int fd, size_t data_size, size_t aux_size);
void perf_ring_deinit(struct perf_ring *ring);

// The size of the next record, or 0 if there is none.
size_t perf_ring_peek(struct perf_ring *ring);

// Takes the next record, and copies its first `room` bytes. Returns its size, or 0 if there is
// none.
size_t perf_ring_take(struct perf_ring *ring, void *record, size_t room);

// Positions in the AUX ring count all bytes since it was mapped. The kernel moves the head at the
// watermark and when the event stops, just after it has written a PERF_RECORD_AUX.
uint64_t perf_ring_aux_head(const struct perf_ring *ring);
uint64_t perf_ring_aux_tail(const struct perf_ring *ring);

// Returns how many bytes lie in one run from the tail, up to the position `end`.
size_t perf_ring_aux_peek(const struct perf_ring *ring, uint64_t end, const uint8_t **bytes);

// The hardware may then overwrite them.
void perf_ring_aux_release(struct perf_ring *ring, size_t size);
