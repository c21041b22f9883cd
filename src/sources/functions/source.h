// The function source: every call of the chosen functions, in a command and all its descendants.
#pragma once

#include <sys/types.h>

#include "memory/names/allocation.h"
#include "sources/doorbells.h"
#include "sources/functions/advice.h"
#include "sources/functions/modules.h"
#include "sources/ledger.h"

struct function_options {
	struct function_choice choice;
	bool wait_when_full;
	bool suspends_seccomp;
	double budget; // the share of the program's CPU time that tracing may add, or 0
	// If it has a function, the allocators are traced as well, whatever `choice` includes.
	// Files that were foreseen without `choice.takes_allocators` are then planned again.
	struct allocation_listener allocations;
	address_ranges *own_code; // gets the places of the probe and the stubs; or NULL
};

struct function_status {
	uint64_t processes, threads, calls;
	uint64_t enabled, disabled, dropped; // functions; the last by the budget
	bool is_enabled;                     // the source as a whole
};

struct function_totals {
	uint64_t calls;
	uint64_t functions[TRACING_KINDS];
	uint64_t dropped;    // by the budget
	bool all_excluded;   // -N left no function
	bool has_unmatched;  // some -F matched no function
	bool left_patches;   // in a process that it could not restore
	notice_list notices; // on the choice of functions, and not printed yet
};

void function_totals_deinit(struct function_totals *totals);

struct function_source;

// Takes over the files in `foreseen`.
struct function_source *function_source_create(const struct function_options *options,
					       struct ledger *ledger, module_list *foreseen);
void function_source_destroy(struct function_source *source);
DEFINE_AUTO_DESTROY(function_source)

// Says that pattern `index`, of those of --args and then --snapshot-on, need match no function, as
// another source has used it.
void function_source_excuse_pattern(struct function_source *source, size_t index);

// Follows a child that is about to execute `path`.
struct error *function_source_follow(struct function_source *source, pid_t pid, const char *path);

// Finds what would make an attach fail, without touching the process. The error's `errnum` is EBUSY
// for a second recorder, a debugger, Yama or seccomp.
struct error *function_source_check_attachable(const struct function_options *options, pid_t pid);

// Patches a running process. After an error it is as it was.
struct error *function_source_attach(struct function_source *source, pid_t pid);

// Whether any traced process still runs.
bool function_source_has_tasks(const struct function_source *source);

// Takes each status that waitpid gives. It fails only if the first program cannot be traced, and
// that has then not started.
struct error *function_source_child_changed(struct function_source *source, pid_t pid, int status);

// Whether the first program has been executed.
bool function_source_started(const struct function_source *source);

// Reads what the programs have written, and answers their requests. It adds their doorbells to the
// caller's one.
void function_source_poll(struct function_source *source, doorbell_list *doorbells);

// While it declines, programs go on at once, and their execs and new libraries are missed. That is
// for a recorder that is about to be held up.
void function_source_decline_requests(struct function_source *source, bool declines);

// Returns when it is time to poll again.
void function_source_sleep(struct function_source *source, const doorbell_list *doorbells,
			   uint64_t most_ns);

// Enables or disables the chosen functions that match, or with no pattern the whole source. The two
// settings are independent, and a function is patched while both are on. After an error, which
// says whose code could not be changed, the setting holds all the same.
struct error *function_source_switch(struct function_source *source, const struct pattern *pattern,
				     bool on, struct switch_outcome *outcome);

struct function_status function_source_status(const struct function_source *source);

// Whether it traces the process.
bool function_source_has_process(const struct function_source *source, pid_t pid);

// Adds the source lines of the functions called so far, as a snapshot needs them.
void function_source_write_lines(struct function_source *source);

// Reads the last events and ends the calls still open. Programs that still run are restored.
void function_source_stop(struct function_source *source);

// Once the source has stopped.
struct function_totals function_source_take_totals(struct function_source *source);
