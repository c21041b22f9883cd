// ptrace, held only across an exec. The program never sees a signal of ours.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

// The thread runs on, and stops once it has executed a new program.
struct error *tracee_seize(pid_t tid);

// Makes the thread stop soon, so that it can be detached.
void tracee_interrupt(pid_t tid);

// These take the status that waitpid gave for a stop.
bool tracee_stopped_at_exec(int status);
void tracee_resume(pid_t tid, int status);
void tracee_detach(pid_t tid, int status);

// At an exec stop, the id that the thread had before it became the process's leader.
pid_t tracee_former_tid(pid_t pid);

// Exempts the thread from its seccomp filter until it is detached. Needs CAP_SYS_ADMIN.
bool tracee_suspend_seccomp(pid_t tid);

// Lets the thread run to the next start or end of a system call. If it dies instead, its status
// is left for waitpid.
struct error *tracee_step_to_syscall(pid_t tid);
