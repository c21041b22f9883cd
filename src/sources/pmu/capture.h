// What a source that uses perf is built on: its events and their rings, the sideband's account of
// threads and code, and the clock. Records go to the session, and AUX bytes to the source.
#pragma once

#include "perf/session.h"
#include "sources/pmu/kernel_text.h"
#include "sources/pmu/mapped_files.h"
#include "sources/pmu/processes.h"
#include "sources/pmu/tick_history.h"

// For the source of accesses to memory.
struct access_listener {
	void *context;
	// It has each record first. True keeps it from the session.
	bool (*take_record)(void *context, const struct perf_record *record);
	// As in `struct perf_host`.
	bool (*name_access)(void *context, const struct memory_task *task, uint64_t time_ns,
			    struct memory_access *access);
};

struct capture_options {
	struct aux_listener aux;
	struct access_listener accesses; // or all zeroes
	bool keeps_schedule;             // so that AUX bytes can be put down to threads
	bool saves_kernel_text;          // else its names are read when they are needed
	bool writes_processes;           // as no other source does
};

struct pmu_capture {
	struct ledger *ledger;
	struct pmu_target target;
	struct pmu_events events;
	struct tick_history ticks;
	struct clock_pair now; // as the latest round began
	uint64_t record_bytes; // so far
	uint64_t next_pair_ns;
	bool is_enabled, is_busy, was_just_switched, is_text_settled;

	// From `pmu_capture_begin` on.
	struct access_listener accesses;
	struct kernel_text kernel_text;
	struct mapped_files *files;
	struct code_finder *finder;
	struct code_map *map;
	struct code_catalog *catalog;
	struct perf_session *session;
	struct pmu_processes *processes;
	struct pmu_reader *reader;
};

// Opens the events. Either way it must be deinitialised, and it must not move.
struct error *pmu_capture_init(struct pmu_capture *capture, const struct pmu_request *request,
			       struct ledger *ledger);
void pmu_capture_deinit(struct pmu_capture *capture);

// Follows once the ledger has its writer and its clock, and the other sources are attached. A
// child is named for the `path` that it will execute.
void pmu_capture_begin(struct pmu_capture *capture, const struct capture_options *options,
		       const char *path);

// Later records than `until_ns` wait. Returns the time before which it has had all of them.
uint64_t pmu_capture_poll(struct pmu_capture *capture, uint64_t until_ns);

// Disabling makes the hardware hand over its last bytes, which it takes. The sideband goes on.
void pmu_capture_switch(struct pmu_capture *capture, bool on);

// The same, but what waits is left for `pmu_capture_poll`.
void pmu_capture_switch_events(struct pmu_capture *capture, bool on);

// Takes the last records.
void pmu_capture_stop(struct pmu_capture *capture);

// Adds the modules that have been loaded to the kernel's saved text. Only the first call counts,
// which comes before any decoding, and before other sources take their patches out of the kernel.
void pmu_capture_settle_kernel_text(struct pmu_capture *capture);

// Frees what only questions about earlier times would need.
void pmu_capture_forget_before(struct pmu_capture *capture, uint64_t time_ns);

// Writes source lines, and remarks on the code that was not found.
void pmu_capture_describe_code(struct pmu_capture *capture);
