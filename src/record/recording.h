// Runs a command or attaches, and drains the sources into a file or a listener until the last
// process has ended.
#pragma once

#include "sources/functions/source.h"
#include "sources/memory/options.h"
#include "sources/probes/source.h"
#include "sources/pt/config.h"
#include "syscalls/capturing.h"

enum source {
	SOURCE_FUNCTIONS = 1 << 0,
	SOURCE_SYSCALLS = 1 << 1,
	SOURCE_SCHED = 1 << 2,
	SOURCE_KERNEL = 1 << 3,
	SOURCE_PT = 1 << 4,
	SOURCE_MEMORY = 1 << 5,
};

// The flight recorder.
struct ring_options {
	uint64_t size; // or 0, to keep everything
	uint64_t max_snapshots;
	uint64_t burst, interval_ns; // so many at once, and then one in each interval
};

struct recording_options {
	char *const *command; // or NULL, with `attach_pid` or `all_processes`
	pid_t attach_pid;
	bool all_processes;
	unsigned sources;          // of enum source
	unsigned optional_sources; // those of `sources` that are dropped if they cannot run
	const char *output;
	struct trace_listener *listener; // takes the events in place of `output`; or NULL
	const char *user;                // or NULL
	uint64_t max_size;               // or 0
	struct ring_options ring;
	bool keep_descriptors; // the caller goes on to use stdin or stdout
	uint64_t duration_ns;  // or 0
	VECTOR(const char *) bpf_objects;
	enum clock_kind clock;
	struct function_options functions;
	struct syscall_choice syscalls;
	struct probe_options probes;
	struct pt_options pt;
	struct memory_options memory;
	bool is_trial; // so nothing says how memory is sampled
};

struct recording_result {
	// The command's exit status, or 128 and a signal's number. After an error it is 126 or 127
	// if the command could not be run, and otherwise unchanged, as it is too if a process that
	// weft attached to could not be restored.
	int status;
	bool recorded; // false if the command ended before its exec
	uint64_t file_size;
	unsigned sources;    // those that ran
	bool lacks_wake_ups; // as scheduling came from perf
	uint64_t syscalls, pt_calls;
	uint64_t accesses;
	char *memory_route; // in words; or NULL
	struct probe_status probes;
	struct gap_totals gaps;
	struct function_totals functions;
};

struct error *record_program(const struct recording_options *options,
			     struct recording_result *result);
void recording_result_deinit(struct recording_result *result);
