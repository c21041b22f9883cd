// What the parts of the function source share.
#pragma once

#include "base/map.h"
#include "process/exit_watch.h"
#include "sources/clock.h"
#include "sources/functions/advice.h"
#include "sources/functions/heap_watch.h"
#include "sources/functions/inject.h"
#include "sources/functions/source.h"

// A claimed ring. Positions are the recorder's own, whatever the program writes in the pool.
struct ring {
	struct image *image;
	uint32_t index;
	uint64_t tail;
	uint64_t head; // as last seen
	uint64_t lost_seen;
	struct traced_thread *thread; // NULL until the ring's first record
	pid_t inner_tid;
	bool being_read;
};

// One executed program and its forks, which share a pool.
struct image {
	struct injection injection;
	pid_t pid; // its first process, which gets the gaps that no thread can be named for
	VECTOR(struct ring *) rings;
	uint64_t claimed[RING_COUNT / 64];
	uint64_t lost_seen, missed_execs_seen, missed_libraries_seen;
	uint64_t next_complaint_ns;
	uint32_t sweeps;
	bool unused;
};

struct traced_process {
	pid_t pid;
	size_t threads;
	struct side_stacks sides;
	uint64_t exit_ns; // or 0
	uint64_t cpu_ns;  // as the budget last saw it
	struct exit_watch exit_watch;
	bool has_vanished;
	// An exec that weft cannot follow. It is recorded once it is known not to have failed.
	struct error *unfollowed;
	char *unfollowed_path;
	uint64_t unfollowed_ns;
	ino_t executable_inode; // 0 once it runs untraced
};

struct traced_thread {
	struct traced_process *process;
	pid_t tid;
	uint32_t trace_thread;
	struct call_tracker tracker;
	struct allocator_call allocating;
	VECTOR(struct ring *) rings;
	uint64_t born_ns, alive_ns, next_check_ns;
	bool dead;
	bool is_adopted; // its stack has been known since before its first ring
	bool zombie;     // it has ended, but its id lives on
};

enum seizure {
	SEIZED_FOR_EXEC = 1,
	SEIZED_TO_RELEASE
};

struct function_source {
	struct ledger *ledger;
	struct trace_writer *writer;
	struct trace_clock *clock;
	struct injection_options injection_options;
	struct function_choice choice; // its patterns are the options'
	struct modules modules;
	struct heap_watch heap;
	struct budget *budget; // or NULL
	pid_t attached_pid;    // or 0
	uid_t attached_uid;

	VECTOR(struct image *) images;
	VECTOR(struct traced_thread *) threads;
	struct map threads_by_tid, processes_by_pid;
	struct map seized;             // by thread id: enum seizure
	VECTOR(struct ring *) backlog; // the rings with something to read in this round

	uint64_t next_sweep_ns, busy_ns, read_ns;
	uint64_t longest_pause_ns, restored_processes;
	bool wants_switching, wants_calls_in_progress, wants_catching_up;
	bool declines_requests;
	uint32_t switch_attempts;
	uint64_t next_switch_ns;
	struct advice advice;
	bool behind; // a ring was filling fast
	bool started, stopped, remarked_coarse, remarked_switching;
	struct function_totals totals;
};
