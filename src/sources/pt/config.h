// How Intel PT is set up: as perf would, by what sysfs says the CPU can do, and then as the user
// asks.
#pragma once

#include "pt/input.h"
#include "sources/pmu/pmu.h"

#define PT_PMU_NAME "intel_pt"

struct pt_options {
	VECTOR(char *) terms; // each "TERM" or "TERM=VALUE"
	bool with_kernel;
	uint64_t buffer_size; // of each CPU's AUX ring, or 0
};

// Adds what one `--pt` says.
struct error *pt_options_parse(struct pt_options *options, const char *text);
void pt_options_deinit(struct pt_options *options);

// Where there is no PT, the error says why. Either way `pmu` must be deinitialised.
struct error *pt_find_pmu(struct pmu *pmu);

struct error *pt_configure(const struct pmu *pmu, const struct pt_options *options,
			   struct perf_event_attr *attr, struct pt_setup *setup);
