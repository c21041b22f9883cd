// Opens events on every CPU, for a command, a process or the machine. Beside them goes one that
// only tells of mappings, names, tasks and switches: the sideband. Each CPU has one ring for all.
#pragma once

#include "perf/events.h"
#include "process/proc.h"
#include "sources/pmu/pmu.h"
#include "sources/pmu/ring.h"

// With `all_processes`, the child is only one among them.
struct pmu_target {
	pid_t child; // one that has yet to execute its program; or 0
	pid_t attach_pid;
	bool all_processes;
};

struct pmu_event {
	// Its type, terms, period, modes, and what its samples hold. What follows from
	// the target and the rings is added, and an AUX watermark is lowered to fit.
	struct perf_event_attr attr;
	const cpu_list *cpus; // or NULL for all
	bool has_aux;         // it must then be the first on its CPUs
	bool joins_group;     // that of the event before it
};

struct pmu_request {
	const char *name; // for errors
	struct pmu_target target;
	const struct pmu_event *events;
	size_t event_count;
	// Of each CPU's rings, in powers of two. They shrink to what may be locked in memory, but
	// the second does not if it `is_aux_size_fixed`.
	size_t data_size, aux_size;
	bool is_aux_size_fixed;
	bool maps_data, omits_switches; // in the sideband
};

struct pmu_cpu {
	uint32_t number;
	int fd; // whose ring it is, or -1
	struct perf_ring ring;
};

struct pmu_descriptor {
	int fd;
	uint32_t cpu; // indexes the CPUs
	bool is_sideband;
};

struct pmu_events {
	VECTOR(struct pmu_cpu) cpus;
	VECTOR(struct pmu_descriptor) descriptors;
	struct perf_events layouts; // in the request's order, and then the sideband
	size_t data_size, aux_size;
	// Threads that began while the events were being opened, and may have missed some.
	pid_list late_tids;
};

// A command's events enable themselves at its exec, and others wait to be switched on. Either way
// it must be deinitialised.
struct error *pmu_events_init(struct pmu_events *events, const struct pmu_request *request);
void pmu_events_deinit(struct pmu_events *events);

// These reach the copies that children have inherited too.
void pmu_events_switch_sideband(const struct pmu_events *events, bool on);
void pmu_events_switch(const struct pmu_events *events, bool on);
void pmu_events_revive(const struct pmu_events *events, uint32_t cpu);
