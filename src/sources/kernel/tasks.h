// The traced tasks, and what their records become in the trace.
#pragma once

#include "sources/kernel/user_programs.h"
#include "sources/ledger.h"

#define KERNEL_RING_WAS_FULL "the kernel's ring was full"

struct kernel_task {
	pid_t pid, tid;
	uint32_t thread;
	uint64_t state_ns; // of its last change of state
	// The call that it is known to be in, from its entry or from its going to sleep.
	bool is_in_call;
	struct kernel_call call;
	struct buffer captures;
	struct buffer fields; // that the user's programs sent for it
};

struct kernel_tasks {
	struct ledger *ledger;
	const struct user_programs *user;
	bool reports_execs;
	struct map by_tid, live_pids;
	struct kernel_task *recent;
	struct buffer joined;
	uint64_t syscalls, reported_lost;
};

// Ends the calls that are still open.
void kernel_tasks_end_all(struct kernel_tasks *tasks, uint64_t time_ns);
void kernel_tasks_deinit(struct kernel_tasks *tasks);

// Finds or adds the task. Without a `name`, /proc gives it.
struct kernel_task *kernel_task_get(struct kernel_tasks *tasks, pid_t pid, pid_t tid,
				    const char *name);

// Takes one record of `size` bytes from the kernel's ring.
void kernel_tasks_take(struct kernel_tasks *tasks, const struct kernel_record *record, size_t size);

// Whether any is still running. One whose last record was lost is found out here.
bool kernel_tasks_any_alive(const struct kernel_tasks *tasks);

// Notes the call in which a task was asleep when weft attached.
void kernel_task_note_sleep(struct kernel_tasks *tasks, struct kernel_task *task,
			    const struct kernel_call *call);
