// The sources of one recording: starts those that can run, and drives them as one.
#pragma once

#include "base/units.h"
#include "record/recording.h"
#include "sources/kernel/source.h"
#include "sources/memory/source.h"
#include "sources/pt/source.h"
#include "sources/switches/source.h"

struct source_set {
	struct ledger ledger;
	// Each is NULL unless it runs.
	struct function_source *functions;
	struct kernel_source *kernel;
	struct switch_source *switches;
	struct probe_source *probes;
	struct pt_source *pt;
	struct memory_source *memory;
	struct function_options function_options; // with the memory source's listeners
	module_list foreseen;                     // until the function source takes them
	struct error *function_refusal;           // why they are left out of an attach, or NULL
	unsigned running;                         // of enum source
	doorbell_list doorbells;
	uint64_t syscalls;
	uint64_t settled_ns; // every source has had all that ended before this time
	bool stopped;
};

// PT comes first, as it may well be absent, and nothing slow should come before that error. Its
// bytes wait in `spool_folder`.
struct error *source_set_prepare_pt(struct source_set *set, const struct recording_options *options,
				    pid_t child, const char *spool_folder);

// So does the sampling of memory.
struct error *source_set_prepare_memory(struct source_set *set,
					const struct recording_options *options, pid_t child);

// Finds out which others can run. `child` has yet to execute its program, or is 0. An optional
// source that cannot run gets a notice.
struct error *source_set_prepare(struct source_set *set, const struct recording_options *options,
				 pid_t child, const char *path);

// Follows once the ledger has its writer and its clock.
struct error *source_set_begin(struct source_set *set, const struct recording_options *options,
			       pid_t child, const char *path);
void source_set_deinit(struct source_set *set);

// Such as "functions,sched".
struct short_text source_names(unsigned sources);

// Takes what the sources have. A change to `*wake` from now on cuts short the next sleep.
void source_set_poll(struct source_set *set, const uint32_t *wake);

// Returns when it is time to poll again.
void source_set_sleep(struct source_set *set);

// Whether the process that it attached to, or any of its new descendants, still runs.
bool source_set_has_tasks(struct source_set *set);

// For a child that weft has waited for. An error means that it must not run on.
struct error *source_set_child_changed(struct source_set *set, pid_t pid, int status);

// What PT holds stays to be decoded.
void source_set_stop(struct source_set *set);
