// Who ran on each CPU, and from when.
#pragma once

#include "pt/input.h"

#define NOBODY ((struct pt_task){ -1, -1 })

struct perf_turn {
	uint64_t from_ns;
	struct pt_task task; // or NOBODY
};

struct perf_turns {
	VECTOR(struct perf_turn) list; // no two in a row are the same task's
};

// All zeroes is the empty schedule.
struct perf_schedule {
	VECTOR(struct perf_turns) cpus;
};

void perf_schedule_deinit(struct perf_schedule *schedule);

// In time order.
void perf_schedule_add(struct perf_schedule *schedule, uint32_t cpu, uint64_t time_ns,
		       struct pt_task task);

// A task leaves the CPU, so if nothing is known of the time before, that was its turn.
void perf_schedule_add_first(struct perf_schedule *schedule, uint32_t cpu, struct pt_task task);

// The task was still there at that time, though its switch out came before.
void perf_schedule_extend(struct perf_schedule *schedule, uint32_t cpu, uint64_t time_ns,
			  int32_t tid);

// It changes nothing.
struct pt_task perf_schedule_find(const struct perf_schedule *schedule, uint32_t cpu,
				  uint64_t time_ns, enum pt_moment moment);

void perf_schedule_forget_before(struct perf_schedule *schedule, uint64_t time_ns);
