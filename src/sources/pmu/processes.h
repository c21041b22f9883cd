// Follows the processes that perf's records tell of. Unless another source does, it writes their
// forks, execs and exits. The records do not say how a process ended, so the kernel is asked.
#pragma once

#include "base/cleanup.h"
#include "perf/record.h"
#include "sources/ledger.h"

struct pmu_processes;

struct pmu_processes *pmu_processes_create(struct ledger *ledger, bool writes_changes);
void pmu_processes_destroy(struct pmu_processes *processes);
DEFINE_AUTO_DESTROY(pmu_processes)

// `thread` is the trace's number for the task that a COMM, FORK or EXIT record is about.
void pmu_processes_take(struct pmu_processes *processes, const struct perf_record *record,
			uint32_t thread, uint64_t time_ns);

// For a child that weft has waited for, of which the kernel may say no more.
void pmu_processes_note_status(struct pmu_processes *processes, pid_t pid, int status);

// Looks for those that have ended. All records before `settled_ns` have been taken.
void pmu_processes_poll(struct pmu_processes *processes, uint64_t settled_ns);

bool pmu_processes_has(const struct pmu_processes *processes, pid_t pid);
bool pmu_processes_has_any(const struct pmu_processes *processes);

// Gives each of their threads a gap.
void pmu_processes_add_gaps(const struct pmu_processes *processes, uint64_t time_ns,
			    const char *reason);
