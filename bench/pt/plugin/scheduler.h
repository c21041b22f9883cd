// The kernel's part in a user-mode trace: it puts threads on CPUs, and starts and stops the
// tracers. Threads take turns, so that one clock serves them all.
#pragma once

#include "tracer.h"

struct task {
	int tid; // 0 before its first turn
	unsigned cpu;
	struct tracer *tracer;
	uint64_t next_migration;
};

// Waits for the calling thread's turn. False if the trace has ended.
bool scheduler_take_turn(struct task *task);
void scheduler_end_turn(void);
bool scheduler_has_waiters(void);

// The rest are for the thread whose turn it is, while it is in the kernel.
void scheduler_reschedule(struct task *task);
void scheduler_return_to_user(struct task *task);
void scheduler_exit_thread(struct task *task);
void scheduler_exit_process(struct task *task);
