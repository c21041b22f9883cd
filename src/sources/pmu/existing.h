// Makes up, from /proc, the records that the kernel would have written for what already runs: the
// names of threads, and what is mapped. Their time is 0.
#pragma once

#include "sources/pmu/reader.h"

// `sideband` is the event to which they belong.
void tell_of_process(pid_t pid, const struct perf_event *sideband,
		     const struct pmu_listener *listener);
void tell_of_all_processes(const struct perf_event *sideband, const struct pmu_listener *listener);

void tell_of_thread(pid_t pid, pid_t tid, const char *name, const struct perf_event *sideband,
		    const struct pmu_listener *listener);
