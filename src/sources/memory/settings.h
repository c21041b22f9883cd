// What the routes share in turning the user's options into perf's events.
#pragma once

#include "sources/memory/route.h"

enum {
	// A timer then costs under 4% in a virtual machine. It is odd, so as not to keep step with
	// the program's own timers.
	USUAL_FREQUENCY = 701
};

// The chosen one or the usual, unless the kernel allows less.
struct error *choose_frequency(const struct memory_options *options, uint64_t *frequency);

// Sets the frequency or the period, and gives it in words, which the caller frees. `unit` is what
// the period counts.
struct error *set_rate(const struct memory_options *options, const char *unit,
		       struct perf_event_attr *attr, char **words);

struct error *refuse_branches(const struct memory_options *options);

// An event of the PMU that samples what PEBS and IBS know, of user code.
struct pmu_event precise_event(const struct pmu *pmu);

// For a retreat, since they are for those who may profile the kernel.
bool drop_physical_addresses(struct route_plan *plan, int errnum);

// For a probe: the machine lacks the route.
struct error *route_is_absent(const char *why);
