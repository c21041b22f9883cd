// Loads and attaches the route's BPF programs. They last only as long as their descriptors.
#pragma once

#include "base/vector.h"
#include "sources/memory/openeuler/records.h"
#include "sources/pmu/events.h"

struct openeuler_programs {
	struct bpf_object *object;
	VECTOR(struct bpf_link *) links;
	struct openeuler_shared *shared; // mapped from the kernel
	int ring_fd;
	const char *tracepoint; // the one that this kernel has
};

// Whether this process may load such programs.
struct error *openeuler_programs_check(void);

// The target's threads are followed from here on, but no record comes until `shared` enables them.
// Either way it must be deinitialised.
struct error *openeuler_programs_init(struct openeuler_programs *programs,
				      const struct pmu_target *target);
void openeuler_programs_deinit(struct openeuler_programs *programs);
