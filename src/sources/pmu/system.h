// All that the perf-based sources ask of the kernel and the CPU. Tests link a table of their own.
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct pmu_system {
	const char *sys_folder, *proc_folder; // the second only for what is not about one process
	// These three fail as their system calls do, except that `map` returns NULL.
	int (*open)(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd);
	void *(*map)(int fd, uint64_t offset, size_t size);
	int (*control)(int fd, unsigned long request, uintptr_t argument);
	// The counter with which the hardware stamps its packets.
	uint64_t (*ticks)(void);
};

extern const struct pmu_system pmu_system;
