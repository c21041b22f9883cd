// One perf event and the ring of its records.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct perf_ring {
	int fd;
	struct perf_event_mmap_page *control; // NULL until it is mapped
	size_t data_size;
};

// False, with errno set, if the kernel refuses. `pages` is a power of two.
bool perf_ring_init(struct perf_ring *ring, struct perf_event_attr *attributes, pid_t pid, int cpu,
		    size_t pages);
void perf_ring_deinit(struct perf_ring *ring);

// Takes the next record, and copies its first `room` bytes. Returns its size, or 0 if there is
// none.
size_t perf_ring_take(struct perf_ring *ring, void *record, size_t room);
