#include "sources/pmu/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "sources/pmu/system.h"

static size_t mapped_size(const struct perf_ring *ring)
{
	return (size_t)getpagesize() + ring->data_size;
}

bool perf_ring_init(struct perf_ring *ring, int fd, size_t data_size, size_t aux_size)
{
	*ring = (struct perf_ring){ .data_size = data_size, .aux_size = aux_size };
	ring->control = pmu_system.map(fd, 0, mapped_size(ring));
	if (!ring->control || !aux_size)
		return ring->control;
	ring->control->aux_offset = mapped_size(ring);
	ring->control->aux_size = aux_size;
	ring->aux = pmu_system.map(fd, mapped_size(ring), aux_size);
	if (ring->aux)
		return true;
	int refusal = errno;

	perf_ring_deinit(ring);
	errno = refusal;
	return false;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->aux_size);
	if (ring->control)
		munmap(ring->control, mapped_size(ring));
	*ring = (struct perf_ring){ 0 };
}

static void copy_out(const struct perf_ring *ring, void *copy, size_t size)
{
	const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
	size_t offset = ring->control->data_tail & (ring->data_size - 1);
	size_t first = smaller(size, ring->data_size - offset);

	memcpy(copy, data + offset, first);
	memcpy((uint8_t *)copy + first, data, size - first);
}

size_t perf_ring_peek(struct perf_ring *ring)
{
	struct perf_event_header header;

	if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) ==
	    ring->control->data_tail)
		return 0;
	copy_out(ring, &header, sizeof(header));
	return header.size;
}

size_t perf_ring_take(struct perf_ring *ring, void *record, size_t room)
{
	size_t size = perf_ring_peek(ring);

	if (!size)
		return 0;
	copy_out(ring, record, smaller(size, room));
	__atomic_store_n(&ring->control->data_tail, ring->control->data_tail + size,
			 __ATOMIC_RELEASE);
	return size;
}

uint64_t perf_ring_aux_head(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->control->aux_head, __ATOMIC_ACQUIRE);
}

uint64_t perf_ring_aux_tail(const struct perf_ring *ring)
{
	return ring->control->aux_tail;
}

size_t perf_ring_aux_peek(const struct perf_ring *ring, uint64_t end, const uint8_t **bytes)
{
	uint64_t tail = perf_ring_aux_tail(ring);
	size_t offset = tail & (ring->aux_size - 1);

	*bytes = ring->aux + offset;
	return end > tail ? smaller(end - tail, ring->aux_size - offset) : 0;
}

void perf_ring_aux_release(struct perf_ring *ring, size_t size)
{
	__atomic_store_n(&ring->control->aux_tail, perf_ring_aux_tail(ring) + size,
			 __ATOMIC_RELEASE);
}
