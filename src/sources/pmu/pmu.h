// What sysfs says of a PMU: its number, its CPUs, and which bits each of its named terms sets.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

typedef VECTOR(uint32_t) cpu_list;

static inline void cpu_list_deinit(cpu_list *cpus)
{
	VECTOR_DEINIT(cpus);
}

bool cpu_list_holds(const cpu_list *cpus, uint32_t cpu);
struct error *cpu_list_online(cpu_list *cpus);

// The main ID register of an Arm CPU, or 0.
uint64_t cpu_midr(uint32_t cpu);

struct pmu {
	char *name, *folder;
	uint32_t type;
	cpu_list cpus; // on which it exists
};

// The error's number is ENOENT if there is no such PMU. Either way it must be deinitialised.
struct error *pmu_init(struct pmu *pmu, const char *name);
void pmu_deinit(struct pmu *pmu);

// The first line of a file in a folder, or NULL. The caller frees it.
char *read_first_line(const char *folder, const char *name);

// The number in one of its files, such as "caps/mtc", or 0 if there is none.
uint64_t pmu_number(const struct pmu *pmu, const char *name, int base);

bool pmu_has_term(const struct pmu *pmu, const char *term);
struct error *pmu_set_term(const struct pmu *pmu, struct perf_event_attr *attr, const char *term,
			   uint64_t value);

// 0 if the PMU lacks it.
uint64_t pmu_get_term(const struct pmu *pmu, const struct perf_event_attr *attr, const char *term);

// Takes perf's notation, "TERM=VALUE,TERM,EVENT": a bare term is set to 1, and the name of one of
// the PMU's events stands for that event's terms.
struct error *pmu_set_terms(const struct pmu *pmu, struct perf_event_attr *attr, const char *terms);
