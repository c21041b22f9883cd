#include "sources/switches/perf_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

static size_t mapped_size(const struct perf_ring *ring)
{
	return (size_t)getpagesize() + ring->data_size;
}

bool perf_ring_init(struct perf_ring *ring, struct perf_event_attr *attributes, pid_t pid, int cpu,
		    size_t pages)
{
	*ring = (struct perf_ring){
		(int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC),
		.data_size = pages * (size_t)getpagesize(),
	};
	if (ring->fd < 0)
		return false;
	void *mapped =
		mmap(NULL, mapped_size(ring), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	ring->control = mapped == MAP_FAILED ? NULL : mapped;
	return ring->control;
}

void perf_ring_deinit(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, mapped_size(ring));
	cleanup_close(&ring->fd);
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *copy, size_t size)
{
	const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
	size_t offset = position & (ring->data_size - 1), to_end = ring->data_size - offset;
	size_t first = size < to_end ? size : to_end;

	memcpy(copy, data + offset, first);
	memcpy((uint8_t *)copy + first, data, size - first);
}

size_t perf_ring_take(struct perf_ring *ring, void *record, size_t room)
{
	uint64_t tail = ring->control->data_tail;
	struct perf_event_header header;

	if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == tail)
		return 0;
	copy_out(ring, tail, &header, sizeof(header));
	copy_out(ring, tail, record, header.size < room ? header.size : room);
	__atomic_store_n(&ring->control->data_tail, tail + header.size, __ATOMIC_RELEASE);
	return header.size;
}
