// One pause of a traced process: what may be done in it, and what the trace says of it.
#pragma once

#include "process/thread_stacks.h"
#include "sources/functions/state.h"

struct hold {
	struct function_source *source;
	pid_t pid;
	struct pause pause;
	struct process_memory memory;
	struct mappings mappings;
	struct thread_stacks stacks;
	bool may_lack_handlers; // in `stacks`, as the program is too large to search
	// Once it is released: the threads as they were, and when.
	VECTOR(struct paused_thread) threads;
	uint64_t start_ns, end_ns;
};

// Its errors are as those of `pause_init`.
struct error *hold_init(struct hold *hold, struct function_source *source, pid_t pid);

// Lets the process go on, and reads the rings up to that moment. The copies stay.
void hold_release(struct hold *hold);
void hold_deinit(struct hold *hold);

// The best thread to make system calls on.
struct paused_thread *hold_worker(const struct hold *hold);

// Whether the error will pass. If so, it frees it, and waits a little longer for each `attempt`.
bool should_retry(struct error *error, int attempt);
