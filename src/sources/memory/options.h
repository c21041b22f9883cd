// What the user may choose of how accesses to memory are sampled.
#pragma once

#include "base/error.h"
#include "trace/memory.h"

// All zeroes leaves everything to weft. A route refuses what it cannot honour.
struct memory_options {
	bool has_route, has_least_latency, with_branches;
	enum memory_route route;
	uint64_t period;        // in the operations that the hardware counts
	uint64_t frequency;     // of each running thread's samples, in Hz
	uint32_t least_latency; // in cycles
};
