// One way to sample accesses to memory. The source opens the perf events that a route asks for,
// beside a sideband that tells of threads and mappings. A route that asks for none hands over its
// accesses itself.
#pragma once

#include "sources/memory/options.h"
#include "sources/pmu/capture.h"
#include "symbols/elf_outline.h"

// What a route asks of the source.
struct route_plan {
	VECTOR(struct pmu_event) events; // whose lists of CPUs the route keeps
	size_t aux_size;
	// For the trace's sampler, as in `struct trace_sampler`. The source frees the first.
	char *description;
	uint64_t period_ns;
	uint32_t least_latency;
};

// It lasts from `start` until `destroy`.
struct route_host {
	struct pmu_capture *capture;
	uint32_t sampler;
	const address_ranges *own_code; // weft's probe and stubs
	void *context;
	// In any order. `kernel_ns` is CLOCK_MONOTONIC, and `tid` is as weft's pid namespace has
	// it, or -1. The source sets `sampler`, and drops what is not of the traced processes.
	void (*add_access)(void *context, int32_t tid, uint64_t kernel_ns,
			   const struct memory_access *access);
	// For the timer: in time order, and with `nearby` as in `struct inference`.
	void (*add_inferred)(void *context, const struct memory_task *task, uint64_t time_ns,
			     struct memory_access *access, uint64_t nearby);
	// A gap that belongs to no thread. `count` may be LOST_UNKNOWN.
	void (*add_loss)(void *context, uint64_t count, const char *reason);
};

// `state` is what `create` made. All after `destroy` may be NULL.
struct route_driver {
	enum memory_route route;
	const char *title; // "Arm SPE"
	// Says why this machine or user cannot have it, in a clause that follows "TITLE: ". It is
	// quick, and changes nothing. The error's number is ENOENT if the machine lacks it.
	struct error *(*probe)(void);
	// Nothing is sampled yet. After an error there is no state.
	struct error *(*create)(const struct memory_options *options,
				const struct pmu_target *target, struct route_plan *plan,
				void **state);
	// It puts back whatever it changed, whether or not it was started or stopped.
	void (*destroy)(void *state);

	// For when the kernel has refused the plan's events. True if it has made them ask for less.
	bool (*retreat)(void *state, struct route_plan *plan, int errnum);
	// Sampling begins. A command has yet to execute its program.
	struct error *(*start)(void *state, const struct route_host *host);
	// Hands over all that has come: every 10 ms or so, and once more after `stop`.
	void (*poll)(void *state);
	// The source itself switches the plan's events.
	void (*set_enabled)(void *state, bool on);
	void (*stop)(void *state);

	// A sample of the plan's events. False leaves it to the session.
	bool (*take_sample)(void *state, const struct perf_record *record);
	void (*take_aux)(void *state, uint32_t cpu, const uint8_t *bytes, size_t size,
			 uint64_t aux_flags);
};

// Each has a line in the table of sources/memory/choice.c, best first.
extern const struct route_driver spe_driver, openeuler_driver, pebs_driver, ibs_driver,
	timer_driver;
