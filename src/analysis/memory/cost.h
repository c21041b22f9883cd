// What sampled accesses cost. One report has one unit.
#pragma once

#include <stdint.h>

#include "base/numbers.h"

enum cost_unit {
	COST_CYCLES, // of latency
	COST_NS,     // of CPU time
	COST_SAMPLES,
};

struct memory_cost {
	uint64_t samples;
	uint64_t amount; // of cycles or nanoseconds; it stays 0 if the unit is samples
};

static inline void cost_add(struct memory_cost *sum, struct memory_cost more)
{
	sum->samples += more.samples;
	sum->amount = saturated_sum(sum->amount, more.amount);
}

// Negative if `a` is heavier, so that qsort puts it first.
static inline int cost_compare(struct memory_cost a, struct memory_cost b)
{
	return compare_numbers(b.amount, a.amount) ?: compare_numbers(b.samples, a.samples);
}

static inline uint64_t cost_in(struct memory_cost cost, enum cost_unit unit)
{
	return unit == COST_SAMPLES ? cost.samples : cost.amount;
}
