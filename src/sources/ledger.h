// What all sources share: the trace's threads, and the tally of its gaps.
#pragma once

#include "base/map.h"
#include "process/proc.h"
#include "sources/clock.h"
#include "sources/quota.h"
#include "trace/write/writer.h"

enum claimant {
	CLAIMANT_FUNCTIONS = 1 << 0,
	CLAIMANT_KERNEL = 1 << 1,
	CLAIMANT_PERF = 1 << 2,
	CLAIMANT_MEMORY = 1 << 3,
};

struct known_thread {
	pid_t pid;
	unsigned claimants; // none once it is forgotten
	char name[TASK_NAME_SIZE];
	pid_t tid;
	uint64_t gone_ns; // when it was found to have ended, or 0
};

enum {
	GAP_REASONS_KEPT = 4
};

struct gap_totals {
	uint64_t gaps, lost;
	char *reasons[GAP_REASONS_KEPT]; // the first that differ, and then NULL
	bool has_more_reasons;
};

void gap_totals_deinit(struct gap_totals *totals);

// A moment for which the flight recorder should keep what it has.
struct snapshot_wish {
	uint32_t thread; // or NO_THREAD
	uint64_t time_ns;
	char *reason;
	bool is_crash;
};

// weft held every thread of a process still, which interrupts their system calls.
struct process_pause {
	pid_t pid;
	uint64_t from_ns, to_ns;
};

// The latest time for which a whole source was disabled.
struct absence {
	const char *reason;
	uint64_t from_ns, to_ns;
};

enum {
	PAUSES_KEPT = 256
};

struct ledger {
	struct trace_writer *writer;
	struct trace_clock *clock;
	bool kernel_follows_tasks; // so no other source reports forks, exits or names
	VECTOR(struct known_thread) threads;
	struct map thread_of_tid;
	struct gap_totals gaps;
	VECTOR(struct absence) absences;
	uint64_t new_threads; // since the last were forgotten
	bool takes_snapshots;
	struct quota wish_quota, crash_quota;
	VECTOR(struct snapshot_wish) wishes; // until the flight recorder takes them
	struct process_pause
		pauses[PAUSES_KEPT]; // the latest, by `pause_count` modulo their number
	uint64_t pause_count;
};

void ledger_deinit(struct ledger *ledger);

// Returns the trace's number for a thread that a source has just met. Sources meet a thread in any
// order, but each only once, so a second claim means that the id was reused.
uint32_t ledger_claim_thread(struct ledger *ledger, enum claimant claimant, pid_t pid, pid_t tid,
			     const char *name);

// Adds one for what belongs to no thread, with ids of 0.
uint32_t ledger_add_pseudo_thread(struct ledger *ledger, const char *name);

// The latest thread with this id, or NO_THREAD.
uint32_t ledger_find_thread(const struct ledger *ledger, pid_t tid);

// With a ring: frees the numbers of threads that have ended and left nothing in it. It is cheap
// enough for every round.
void ledger_forget_threads(struct ledger *ledger, uint64_t settled_ns);

// Reads at most TASK_NAME_SIZE - 1 bytes of `name`.
void ledger_rename_thread(struct ledger *ledger, uint32_t thread, const char *name);

void ledger_add_gap(struct ledger *ledger, uint32_t thread, uint64_t time_ns, uint64_t lost,
		    const char *reason);

// While a source is off, each thread that is born gets a gap. The address of `reason` tells the
// sources apart, and it must outlast the ledger.
void ledger_note_switch(struct ledger *ledger, const char *reason, bool on, uint64_t time_ns);
void ledger_note_birth(struct ledger *ledger, uint32_t thread, uint64_t time_ns);

// Crashes get a quota of their own, so that other wishes cannot use it up.
void ledger_take_snapshots(struct ledger *ledger, struct quota quota);

// A process that a signal has ended may ask for a snapshot.
void ledger_add_exit(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
		     const struct process_change *exit);

// These two do nothing unless the recording takes snapshots.
void ledger_wish_snapshot(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
			  const char *reason);
void ledger_note_crash(struct ledger *ledger, uint32_t thread, uint64_t time_ns,
		       const char *reason);

void ledger_add_pause(struct ledger *ledger, struct process_pause pause);

// Whether weft held the process still at that time.
bool ledger_was_paused(const struct ledger *ledger, pid_t pid, uint64_t time_ns);

// Turns a time of the kernel's CLOCK_MONOTONIC into one of the trace.
static inline uint64_t ledger_time(const struct ledger *ledger, uint64_t kernel_ns)
{
	uint64_t start_ns = ledger->clock->start_kernel_ns;

	return kernel_ns > start_ns ? kernel_ns - start_ns : 0;
}
