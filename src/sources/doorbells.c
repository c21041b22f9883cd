#include "sources/doorbells.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"

enum {
	SYSCALL_FUTEX_WAITV = 449,
	WATCHED_MAX = 128,
	WORD_OF_32_BITS = 2
};

void doorbells_watch(doorbell_list *doorbells, const uint32_t *word)
{
	VECTOR_PUSH(doorbells, (struct doorbell){ __atomic_load_n(word, __ATOMIC_SEQ_CST),
						  (uintptr_t)word, WORD_OF_32_BITS });
}

static struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

static bool sleep_on_all(const doorbell_list *doorbells, uint64_t most_ns)
{
	struct timespec until = to_timespec(monotonic_ns() + most_ns);

	return doorbells->count <= WATCHED_MAX &&
	       (syscall(SYSCALL_FUTEX_WAITV, doorbells->items, doorbells->count, 0, &until,
			CLOCK_MONOTONIC) >= 0 ||
		errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR);
}

void doorbells_sleep(const doorbell_list *doorbells, uint64_t most_ns)
{
	if (sleep_on_all(doorbells, most_ns))
		return;
	const struct doorbell *newest = VECTOR_LAST(doorbells);
	struct timespec pause = to_timespec(most_ns < NS_PER_MS ? most_ns : NS_PER_MS);

	syscall(SYS_futex, newest->address, FUTEX_WAIT, newest->seen, &pause);
}

void futex_wake_all(const void *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
