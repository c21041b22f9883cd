// System calls and scheduling, through BPF. Tasks are marked in the kernel, and their children
// inherit the mark.
#pragma once

#include "base/cleanup.h"
#include "sources/kernel/tasks.h"

struct kernel_options {
	const struct syscall_choice *syscalls; // or NULL
	bool with_sched;
	bool with_functions; // whose source makes calls inside the program, and reports its execs
	pid_t child;         // one that has yet to execute its program; or 0
	pid_t attach_pid;    // or 0
	bool all_processes;
	const char *const *user_objects; // paths
	size_t user_object_count;
};

struct kernel_source;

struct error *kernel_source_create(const struct kernel_options *options, struct ledger *ledger,
				   struct kernel_source **source);
void kernel_source_destroy(struct kernel_source *source);
DEFINE_AUTO_DESTROY(kernel_source)

// Records pile up from here on, so nothing slow may come between this and the first poll.
struct error *kernel_source_attach(struct kernel_source *source);

// Follows once the ledger has its writer and its clock. The child is named for the `path` that it
// will execute.
void kernel_source_begin(struct kernel_source *source, const char *path);

// Takes the ring's records. Returns the time before which it has had all.
uint64_t kernel_source_poll(struct kernel_source *source);

// For a source that shares the marks.
const struct programs *kernel_source_programs(const struct kernel_source *source);
struct kernel_tasks *kernel_source_tasks(struct kernel_source *source);

// Takes every record that has been sent until now.
void kernel_source_catch_up(struct kernel_source *source);

// How long the ring may now be left alone.
uint64_t kernel_source_patience(const struct kernel_source *source);

// Enables or disables `parts`, which are KERNEL_PART bits; those that the source lacks are passed
// over. A user's programs and signals are recorded while any part is. After an error nothing has
// changed.
struct error *kernel_source_switch(struct kernel_source *source, unsigned parts, bool on);

struct kernel_status {
	unsigned enabled_parts;
	uint64_t syscalls;
};

struct kernel_status kernel_source_status(const struct kernel_source *source);

// Whether it traces the process.
bool kernel_source_has_process(const struct kernel_source *source, pid_t pid);

// Whether the process that it attached to, or any of its new descendants, still runs.
bool kernel_source_has_tasks(struct kernel_source *source);

// Detaches, takes the last records, and ends the calls still open. Returns how many it recorded.
uint64_t kernel_source_stop(struct kernel_source *source);
