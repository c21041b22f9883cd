// Holds every thread of a running program still, for a moment. If weft dies meanwhile, the kernel
// lets them go on.
#pragma once

#include <signal.h>
#include <sys/user.h>

#include "base/error.h"
#include "process/proc.h"

struct paused_thread {
	pid_t pid, tid; // the first may differ among processes that share their memory
	struct user_regs_struct registers;
};

struct pause {
	VECTOR(struct paused_thread) threads;
	uint64_t start_ns; // on CLOCK_MONOTONIC
	sigset_t own_signal_mask;
	bool has_begun, is_hurrying;
};

// An error whose `errnum` is EAGAIN will pass, as when a thread waits for its vfork child; that
// thread stays seized until its stop is reaped. ESRCH says that the process has ended.
struct error *pause_init(struct pause *pause, pid_t pid);

// Lets the threads go on, and their interrupted system calls start again. Returns when the last
// went.
uint64_t pause_end(struct pause *pause);

struct error *paused_thread_store(const struct paused_thread *thread);

static inline bool paused_thread_in_syscall(const struct paused_thread *thread)
{
	return (int64_t)thread->registers.orig_rax >= 0;
}
