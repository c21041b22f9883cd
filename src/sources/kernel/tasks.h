// The traced tasks, and what their records become in the trace.
#pragma once

#include <sys/syscall.h>

#include "sources/cpu.h"
#include "sources/kernel/user_programs.h"
#include "sources/ledger.h"
#include "syscalls/capturing.h"

#define KERNEL_RING_WAS_FULL "the kernel's ring was full"

enum restart_phase {
	RESTART_NONE,
	RESTART_AWAITED,
	RESTART_RUNNING,
};

// A call that ended only because weft held its thread still. The kernel runs it again, unseen by
// the program, so the two are recorded as one.
struct restart {
	enum restart_phase phase;
	uint64_t start_ns; // the kernel's, once it is running
	// How the call ended, in case something else comes first.
	int64_t result;
	uint64_t end_ns;
	struct buffer captures;
};

struct kernel_task {
	pid_t pid, tid;
	uint32_t thread;
	uint64_t born_ns;  // or 0 if that was not seen
	uint64_t state_ns; // of its last change of state
	bool is_runnable;  // since then
	// The call that it is known to be in, from its entry or from its going to sleep.
	bool is_in_call;
	struct kernel_call call;
	struct buffer captures;
	struct buffer fields; // that the user's programs sent for it
	struct restart restart;
};

enum task_news {
	NEWS_CALL_ENDED, // a system call has returned, or an exec is about to say so
	NEWS_EXECUTED,
	NEWS_ENDED,
	NEWS_REPLACED, // it goes on as its process's leader, or its end was not seen
};

// A source with a ring of its own, which it reads in step with the tasks' records.
struct task_watcher {
	// It comes before each piece of news, and every task that ran by then is known.
	void (*catch_up)(struct task_watcher *watcher, uint64_t kernel_ns, bool must_finish);
	void (*hear)(struct task_watcher *watcher, uint32_t thread, enum task_news news,
		     uint64_t time_ns);
};

struct kernel_tasks {
	struct ledger *ledger;
	const struct user_programs *user;
	bool reports_execs;
	bool hides_restarts; // restart_syscall is reported only so that it can be joined
	// These three are of KERNEL_PART bits. A part is fading from `fading_ns` until it is off.
	unsigned parts, fading, off;
	uint64_t fading_ns;
	uint64_t calls_since_ns; // when system calls were last enabled
	struct map by_tid, live_pids;
	struct kernel_task *recent;
	struct task_watcher *watcher; // or NULL
	struct buffer joined;
	uint64_t syscalls, reported_lost;
};

// Disabling takes two steps, between which the records from before `time_ns` are taken. The second
// ends the open calls at that time, and gives every thread a gap.
void kernel_tasks_fade(struct kernel_tasks *tasks, unsigned parts, uint64_t time_ns);
void kernel_tasks_disable_faded(struct kernel_tasks *tasks);
void kernel_tasks_enable(struct kernel_tasks *tasks, unsigned parts, uint64_t time_ns);

// Ends the calls that are still open.
void kernel_tasks_end_all(struct kernel_tasks *tasks, uint64_t time_ns);
void kernel_tasks_deinit(struct kernel_tasks *tasks);

// Finds or adds the task. Without a `name`, /proc gives it.
struct kernel_task *kernel_task_get(struct kernel_tasks *tasks, pid_t pid, pid_t tid,
				    const char *name);

// Takes one record of `size` bytes from the kernel's ring.
void kernel_tasks_take(struct kernel_tasks *tasks, const struct kernel_record *record, size_t size);

void kernel_tasks_add_gaps(const struct kernel_tasks *tasks, uint64_t time_ns, const char *reason);

// Whether any is still running. One whose last record was lost is found out here.
bool kernel_tasks_any_alive(const struct kernel_tasks *tasks);

// Notes the chosen calls in which tasks are asleep. They show nothing to BPF, but /proc knows them.
void kernel_tasks_find_sleepers(struct kernel_tasks *tasks, const struct syscall_choice *choice);

static inline enum syscall_abi kernel_abi(bool is_32_bit)
{
	return is_32_bit ? this_cpu.abi_32 : this_cpu.abi;
}

// The number of restart_syscall.
static inline uint32_t restart_number(bool is_32_bit)
{
	return is_32_bit ? 0 : SYS_restart_syscall;
}
