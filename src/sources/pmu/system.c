#include "sources/pmu/system.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sources/cpu.h"

static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	// The kernel writes to it when it refuses its size.
	struct perf_event_attr copy = *attr;

	return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

// The kernel overwrites what is unread only in a ring that is mapped read-only.
static void *map_ring(int fd, uint64_t offset, size_t size)
{
	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	return mapped == MAP_FAILED ? NULL : mapped;
}

static int control_event(int fd, unsigned long request, uintptr_t argument)
{
	return ioctl(fd, request, argument);
}

const struct pmu_system pmu_system = {
	"/sys", "/proc", open_event, map_ring, control_event, cpu_ticks_in_order,
};
