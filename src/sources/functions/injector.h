// Builds the probe's home inside a process, and maps its stubs, through one thread that is stopped.
#pragma once

#include "sources/functions/inject.h"

struct injector {
	struct injection *injection;
	const struct injection_options *options;
	struct process_memory memory;
	struct task_status status;
	struct mappings mappings;
	struct remote_calls calls;
	struct patcher patcher;
	struct paused_thread *thread; // or NULL while the program runs
	bool filtered;                // by seccomp, beyond what weft itself runs under
};

// Opens the process and plans its executable, and changes nothing in it.
struct error *injector_init(struct injector *injector, struct injection *injection, pid_t tid,
			    struct modules *modules, const struct injection_options *options);
void injector_deinit(struct injector *injector);

// Whether it is under more seccomp filters than weft is.
bool task_is_filtered(const struct task_status *status);
bool any_thread_is_filtered(pid_t pid);

// The next two need a `thread`.
struct error *injector_build_home(struct injector *injector);

// Runs the patcher until it wants no more memory.
struct error *injector_update(struct injector *injector);

// Leaves the thread as it was, but for changes to its `registers`.
void injector_release_thread(struct injector *injector);

struct error *injector_put(const struct injector *injector, size_t home_offset, const void *bytes,
			   size_t size);

// The probe reads through the thread pointer, so a thread that has none borrows this one.
static inline uint64_t early_thread_pointer(uint64_t home)
{
	return home + HOME_OFFSET(state.early_thread);
}
