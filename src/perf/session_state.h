// What the parts of a session share.
#pragma once

#include "perf/ksymbols.h"
#include "perf/schedule.h"
#include "perf/session.h"
#include "perf/spe_stream.h"
#include "perf/tasks.h"
#include "trace/sample.h"

// What is counted for a remark.
enum perf_caveat {
	CAVEAT_THROTTLED,
	CAVEAT_PARTIAL_AUX,
	CAVEAT_TEXT_POKED,
	CAVEAT_UNKNOWN_RECORD,
	CAVEAT_AUX_SAMPLE,
	CAVEAT_MEMORY_SAMPLE,
	CAVEAT_BRANCH_SAMPLE,
	CAVEAT_GUEST_SAMPLE,
	CAVEAT_DEFERRED_CHAIN,
	CAVEAT_STACK_NOT_UNWOUND,
	CAVEAT_NO_PREEMPTION,
	CAVEAT_ACCESS_STACK,
	CAVEAT_UNTIMED_ACCESS,
	CAVEATS,
};

struct perf_build_id {
	char *path, *hex;
};

struct perf_session {
	struct perf_session_setup setup;
	struct perf_totals totals; // whose `end_ns` is the time of the record being taken
	uint64_t caveats[CAVEATS];
	uint64_t lost_in_rings, lost_by_perfs_count;

	struct perf_tasks tasks;
	struct map exec_time_of_pid; // until a mapping tells the program's path
	struct perf_schedule schedule;

	char *release, *arch;
	VECTOR(struct perf_build_id) build_ids;
	struct map build_id_of_hash;
	uint64_t kernel_start;
	struct perf_ksymbols ksymbols;

	struct map counter_of_event, reading_of_id;
	struct sample_frame frames[SAMPLE_FRAMES_MAX];

	struct memory_namer *namer;  // NULL unless it samples memory
	struct map sampler_of_event; // with its route in the upper half
	struct perf_spe spe;
};

// session.c
uint32_t session_thread(struct perf_session *session, struct perf_task *task);
// The one that caused the record.
struct perf_task *session_task(struct perf_session *session, const struct perf_record *record);

// processes.c
void session_take_name(struct perf_session *session, const struct perf_record *record);
void session_take_fork(struct perf_session *session, const struct perf_record *record);
void session_take_exit(struct perf_session *session, const struct perf_record *record);
// Writes the process's exec, if one waits for its path, which may be NULL.
void session_finish_exec(struct perf_session *session, int32_t pid, const char *path);

// switches.c
void session_take_switch(struct perf_session *session, const struct perf_record *record);
void session_take_trace_start(struct perf_session *session, const struct perf_record *record);
void session_take_aux(struct perf_session *session, const struct perf_record *record);
void session_take_switch_sample(struct perf_session *session, const struct perf_record *record);

// mappings.c
void session_take_mapping(struct perf_session *session, const struct perf_record *record);

// samples.c
void session_take_sample(struct perf_session *session, const struct perf_record *record);

// memory.c
void session_write_access(struct perf_session *session, struct perf_task *task,
			  uint64_t stack_pointer, uint64_t time_ns, struct memory_access *access);
// False if its event is of another kind.
bool session_take_memory_sample(struct perf_session *session, const struct perf_record *record);

// spe_merge.c
void session_finish_spe(struct perf_session *session);
void session_deinit_spe(struct perf_session *session);

// stacks.c. The frames last until the next call.
void session_fill_stack(struct perf_session *session, const struct perf_record *record,
			struct sample *sample);
