// Turns perf's records, from a file or from live rings, into a trace: threads, processes, switches,
// losses and samples. It also keeps what Intel PT's decoder needs: mappings, and who ran when.
#pragma once

#include "code/catalog.h"
#include "code/map.h"
#include "memory/names/namer.h"
#include "perf/record.h"
#include "pt/input.h"

// The owner of the trace's clock, threads and gaps, which other sources may share.
struct perf_host {
	void *context;
	// Turns a record's time into the trace's.
	uint64_t (*time_of)(void *context, uint64_t perf_ns);
	// As in `struct pt_sideband`. It may be NULL if there is no PT.
	struct tick_scale (*scale_at)(void *context, uint64_t tsc);
	// Asked for each event. `known` is the last answer for this task, or NO_THREAD if the task
	// is new, though its id may not be. A CPU's idle task has ids of 0, and one that nothing
	// names has ids of -1.
	uint32_t (*thread_of)(void *context, const struct trace_thread *task, uint32_t known);
	void (*rename_thread)(void *context, uint32_t thread, const char *name);
	void (*add_gap)(void *context, uint32_t thread, uint64_t time_ns, const struct gap *gap);
	void (*add_remark)(void *context, const char *text); // or NULL, to write them directly
	// In place of `memory_namer_name`; or NULL. False leaves the access out.
	bool (*name_access)(void *context, const struct memory_task *task, uint64_t time_ns,
			    struct memory_access *access);
};

// All that it points to must outlast the session.
struct perf_session_setup {
	struct perf_host host;
	struct trace_writer *writer;
	struct code_finder *finder;
	struct code_map *map;
	struct code_catalog *catalog;
	const struct perf_events *events;
	bool omits_processes, omits_sched; // since another source writes them
	bool keeps_schedule;               // for `perf_session_sideband`
	bool samples_memory;               // see perf/memory.h
};

struct perf_totals {
	uint64_t samples, switches;
	uint64_t accesses, branches; // that were sampled
	uint64_t end_ns;             // the time of the latest record
};

struct perf_session *perf_session_create(const struct perf_session_setup *setup);
void perf_session_destroy(struct perf_session *session);
DEFINE_AUTO_DESTROY(perf_session)

// Records come in time order. One whose time is 0 tells of what was there from the start: a caller
// may make up such COMM and MMAP2 records for a process that was already running.
// An AUX record gives no gap: a truncation is the `loss` of the next `struct pt_piece`.
void perf_session_take(struct perf_session *session, const struct perf_record *record);

// For later mappings of `path` that carry no build id of their own. Both strings are copied.
void perf_session_add_build_id(struct perf_session *session, const char *path,
			       const char *build_id);

// Of the kernel that ran. Either may be NULL; they are copied. Its text is then placed by the
// record that maps "[kernel.kallsyms]". Without these, call `code_finder_set_kernel` yourself.
void perf_session_set_kernel(struct perf_session *session, const char *release, const char *arch);

// Its `task_at` may be called by many threads, while no record is being taken. It tells CPUs' idle
// and unknown tasks apart by thread ids below -1.
struct pt_sideband perf_session_sideband(struct perf_session *session);

// Frees what only questions about earlier times would need.
void perf_session_forget_before(struct perf_session *session, uint64_t time_ns);

// For a loss that belongs to no thread, at the time of the latest record.
void perf_session_add_gap(struct perf_session *session, const struct gap *gap);

// Writes what is pending, and remarks on what was counted but not read.
void perf_session_finish(struct perf_session *session);

struct perf_totals perf_session_totals(const struct perf_session *session);
