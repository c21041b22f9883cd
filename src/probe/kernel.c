#include "probe/kernel.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#include "probe/own_calls.h"

enum {
	PAUSE_NS = 20 * 1000 * 1000,
	FORBID_POLL_NS = 1000 * 1000,
	FORBID_POLLS = 200,
	SPINS = 64,
	SIGNAL_SET_SIZE = 8,
};

// The sixth argument is always 0.
static long system_call(long number, long a, long b, long c, long d, long e)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = 0;

	__asm__ volatile("lea 1f(%%rip), %%r12; xor %[key], %%r12; syscall; 1:"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8),
			   "r"(r9), [key] "r"(OWN_CALL_KEY)
			 : "rcx", "r11", "r12", "memory");
	return number;
}

long kernel_call(long number, long a, long b, long c, long d, long e)
{
	long result = KERNEL_FORBIDDEN;

	if (SHARED_LOAD(home()->state.quiet))
		return result;
	SHARED_ADD(home()->process.in_system_call, 1);
	if (!SHARED_LOAD(home()->state.quiet))
		result = system_call(number, a, b, c, d, e);
	SHARED_ADD(home()->process.in_system_call, -1);
	return result;
}

void kernel_forbid(void)
{
	uint32_t *busy = &home()->process.in_system_call;
	const struct timespec poll = { .tv_nsec = FORBID_POLL_NS };

	__atomic_fetch_or(&home()->pool.control.modes, POOL_QUIET, __ATOMIC_SEQ_CST);
	kernel_ring_doorbell();
	if (SHARED_SWAP(home()->state.quiet, true))
		return;
	// Bounded, since a signal handler that never returned has left its count behind.
	for (int i = 0; i < FORBID_POLLS && SHARED_LOAD(*busy); i++)
		system_call(SYS_futex, (long)busy, FUTEX_WAIT, SHARED_LOAD(*busy), (long)&poll, 0);
}

void kernel_ring_doorbell(void)
{
	uint32_t *doorbell = &home()->pool.control.doorbell;

	SHARED_ADD(*doorbell, 1);
	kernel_call(SYS_futex, (long)doorbell, FUTEX_WAKE, 1, 0, 0);
}

bool kernel_pause(const uint32_t *word, uint32_t seen)
{
	const struct timespec pause = { .tv_nsec = PAUSE_NS };

	if (kernel_call(SYS_futex, (long)word, FUTEX_WAIT, seen, (long)&pause, 0) !=
	    KERNEL_FORBIDDEN)
		return true;
	for (int i = 0; i < SPINS && SHARED_LOAD(*word) == seen; i++)
		__builtin_ia32_pause();
	return false;
}

// rt_sigprocmask reads its set before it rejects the operation, and so changes nothing.
bool kernel_can_read(uint64_t address)
{
	uint64_t word = address & -(uint64_t)SIGNAL_SET_SIZE;

	return word >= PROBE_PAGE &&
	       kernel_call(SYS_rt_sigprocmask, -1, (long)word, 0, SIGNAL_SET_SIZE, 0) != -EFAULT;
}

bool kernel_read_argument(void *copy, uint64_t address, size_t size)
{
	uint64_t last = address + size - 1;

	if (!kernel_can_read(address) ||
	    (last / PROBE_PAGE != address / PROBE_PAGE && !kernel_can_read(last)))
		return false;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)copy)[i] = ((const volatile uint8_t *)address)[i];
	return true;
}

// The vDSO falls back on a system call for some clock sources.
bool clock_is_recorders(void)
{
	return home()->state.coarse || (home()->config.clock_gettime && home()->state.quiet);
}

static uint64_t recorders_ticks(void)
{
	__atomic_fetch_or(&home()->pool.control.modes, POOL_COARSE, __ATOMIC_RELAXED);
	return SHARED_LOAD(home()->pool.control.now);
}

uint64_t clock_ticks(void)
{
	int (*read_clock)(clockid_t, struct timespec *) = (void *)home()->config.clock_gettime;
	struct timespec now = { 0 };

	if (clock_is_recorders())
		return recorders_ticks();
	if (!read_clock)
		return __builtin_ia32_rdtsc();
	if (home()->config.asks_for_time
		    ? kernel_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0, 0)
		    : read_clock(CLOCK_MONOTONIC, &now))
		return recorders_ticks();
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
