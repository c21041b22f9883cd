// The threads that records have told of. An id that the kernel reuses gets a new task.
#pragma once

#include "base/map.h"
#include "pt/input.h"

enum {
	PERF_TASK_NAME_SIZE = 16,
	PERF_CPUS_MAX = 1 << 14,
};

struct perf_task {
	struct pt_task ids;
	uint32_t thread; // in the trace, or NO_THREAD until it has an event
	bool has_exited;
	uint64_t born_ns, exited_ns;
	char name[PERF_TASK_NAME_SIZE];
};

// All zeroes is the empty table. Its tasks last until they are forgotten.
struct perf_tasks {
	struct map lives_of_id;
	struct map living_of_pid; // how many
};

void perf_tasks_deinit(struct perf_tasks *tasks);

// The ids by which the table knows what ran on `cpu`. Every CPU's idle task has ids of 0, and so
// these and unknown tasks get a thread id of their own below -1.
struct pt_task perf_task_ids(int32_t pid, int32_t tid, uint32_t cpu);

// The task that had this thread id at that time, or NULL. It changes nothing.
struct perf_task *perf_tasks_find(const struct perf_tasks *tasks, struct pt_task ids,
				  uint64_t time_ns);

// The same, but it adds one if there is none, or if the id has passed to another process.
struct perf_task *perf_tasks_meet(struct perf_tasks *tasks, struct pt_task ids, uint64_t time_ns);

struct perf_task *perf_tasks_add(struct perf_tasks *tasks, struct pt_task ids, uint64_t time_ns);

// Returns whether it was the last of its process.
bool perf_tasks_end(struct perf_tasks *tasks, struct perf_task *task, uint64_t time_ns);

// A thread that executes a program goes on under the id of its leader, which has exited.
void perf_tasks_revive(struct perf_tasks *tasks, struct perf_task *task);

void perf_tasks_forget_before(struct perf_tasks *tasks, uint64_t time_ns);
