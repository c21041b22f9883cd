// ptrace, held only across an exec or a pause. The program never sees a signal of ours.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/error.h"

enum {
	USER_CODE_SEGMENT_64 = 0x33,
	// The kernel's own results for an interrupted system call, which no program sees.
	RESTART_IF_ASKED = 512,
	RESTART_UNLESS_HANDLED = 514,
	RESTART_WITH_BLOCK = 516,
};

enum tracee_news {
	TRACEE_RUNS,
	TRACEE_STOPPED,
	TRACEE_ENDED, // and its status is left for waitpid
};

struct tracee_rseq {
	uint64_t area; // or 0 if it has none, or the kernel is too old to tell
	uint32_t signature;
};

// The thread runs on, and stops once it has executed a new program.
struct error *tracee_seize(pid_t tid);

// Makes the thread stop soon, so that it can be detached.
void tracee_interrupt(pid_t tid);

enum tracee_news tracee_poll(pid_t tid, int *status);

// SIGCHLD must be held while it is awaited, which ends within a millisecond. False if none came.
void tracee_hold_news(sigset_t *before);
bool tracee_await_news(void);
void tracee_release_news(const sigset_t *before);

// These take the status that waitpid gave for a stop.
bool tracee_stopped_at_exec(int status);
bool tracee_stopped_for_signal(int status);
void tracee_resume(pid_t tid, int status);
void tracee_detach(pid_t tid, int status);

// At an exec stop, the id that the thread had before it became the process's leader.
pid_t tracee_former_tid(pid_t pid);

// Exempts the thread from its seccomp filter until it is detached. Needs CAP_SYS_ADMIN.
bool tracee_suspend_seccomp(pid_t tid);

// Lets the thread run to the next start or end of a system call. If it dies instead, its status
// is left for waitpid.
struct error *tracee_step_to_syscall(pid_t tid);

// Takes the thread to the kind of stop that `tracee_interrupt` makes, before it runs any code.
struct error *tracee_stop_again(pid_t tid);

struct error *tracee_load_registers(pid_t tid, struct user_regs_struct *registers);
struct error *tracee_store_registers(pid_t tid, const struct user_regs_struct *registers);
struct error *tracee_load_signal_mask(pid_t tid, uint64_t *mask);
struct error *tracee_store_signal_mask(pid_t tid, uint64_t mask);
struct tracee_rseq tracee_rseq(pid_t tid);
