// The records of openEuler's kernel, which decodes SPE itself.
#pragma once

#include "trace/memory.h"

// The fields of its `struct mem_sampling_record`, whichever layout that has.
struct openeuler_record {
	uint32_t type, op, latency;
	uint64_t pc, target, address, physical;
	uint16_t source;
};

// False if it is no load, store or branch. `midr` may be 0. The caller sets `cpu` and `sampler`.
bool openeuler_access(const struct openeuler_record *record, uint64_t midr,
		      struct memory_access *access);
