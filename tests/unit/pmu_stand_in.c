// Takes the place of src/sources/pmu/system.c in a build of weft for tests/e2e/stand_in.py. All is
// in the folder `stand-in`, of the current one. If a socket `kernel` is there, the test answers
// each request. Otherwise the real kernel does, with a dummy event for the PMU's and an empty AUX
// ring.
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "sources/pmu/system.h"

enum request_kind {
	OPEN,
	MAP,
	CONTROL,
	CLOCK
};

// `value` is minus an errno after a failure. For the clock it is a time, with its ticks and their
// rate in the other two.
struct reply {
	int64_t value;
	uint64_t ticks, multiplier;
};

static struct map id_of_fd; // for the events that the test plays

static int channel(void)
{
	static const struct sockaddr_un address = { AF_UNIX, "stand-in/kernel" };
	static int fd = -1;

	if (fd >= 0 || access(address.sun_path, F_OK))
		return fd;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		abort();
	return fd;
}

static struct reply ask(enum request_kind kind, int64_t a, int64_t b, int64_t c,
			const struct perf_event_attr *attr)
{
	struct {
		int64_t words[4];
		struct perf_event_attr attr;
	} request = { { kind, a, b, c }, attr ? *attr : (struct perf_event_attr){ 0 } };
	struct reply reply;

	if (TEMP_FAILURE_RETRY(send(channel(), &request, sizeof(request), 0)) < 0 ||
	    TEMP_FAILURE_RETRY(recv(channel(), &reply, sizeof(reply), 0)) != sizeof(reply))
		abort();
	errno = reply.value < 0 ? (int)-reply.value : 0;
	return reply;
}

static int64_t id_of(int fd)
{
	return (int64_t)*map_insert(&id_of_fd, (uint64_t)fd);
}

static int open_real(struct perf_event_attr attr, pid_t tid, int cpu, int group_fd)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

// The test answers 0 for an event that it leaves to the real kernel.
static int open_event(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	int64_t id = channel() < 0 ? 0 : ask(OPEN, tid, cpu, group_fd, attr).value;
	AUTO_FREE char *path = xasprintf("stand-in/event-%lld", (long long)id);

	if (id < 0)
		return -1;
	int fd = id ? open(path, O_RDWR | O_CLOEXEC) : open_real(*attr, tid, cpu, group_fd);

	if (fd >= 0)
		*map_insert(&id_of_fd, (uint64_t)fd) = (uint64_t)id;
	return fd;
}

static void *map_ring(int fd, uint64_t offset, size_t size)
{
	bool is_empty_aux = offset && !id_of(fd);

	if (id_of(fd) && ask(MAP, id_of(fd), (int64_t)offset, (int64_t)size, NULL).value < 0)
		return NULL;
	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    is_empty_aux ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd,
			    is_empty_aux ? 0 : (off_t)offset);

	return mapped == MAP_FAILED ? NULL : mapped;
}

static int control_event(int fd, unsigned long request, uintptr_t argument)
{
	if (!id_of(fd))
		return ioctl(fd, request, argument);
	if (request == PERF_EVENT_IOC_ID) {
		*(int64_t *)argument = id_of(fd); // NOLINT(performance-no-int-to-ptr)
		return 0;
	}
	int64_t other = request == PERF_EVENT_IOC_SET_OUTPUT ? id_of((int)argument) : 0;

	return ask(CONTROL, id_of(fd), (int64_t)request, other, NULL).value < 0 ? -1 : 0;
}

// The multiplier gives ticks for 2^32 ns.
static uint64_t read_ticks(void)
{
	static struct reply clock;

	if (channel() < 0)
		return monotonic_ns();
	if (!clock.multiplier)
		clock = ask(CLOCK, 0, 0, 0, NULL);
	return clock.ticks +
	       (uint64_t)((__int128)((int64_t)monotonic_ns() - clock.value) * clock.multiplier >>
			  32);
}

const struct pmu_system pmu_system = {
	"stand-in/sys", "stand-in/proc", open_event, map_ring, control_event, read_ticks,
};
