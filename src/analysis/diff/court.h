// What is known of all rows while each is judged.
#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/diff/shift.h"

struct evidence {
	struct shift shifts[MEASURES];
	double from_ns[SIDES], to_ns[SIDES]; // the middle half of its calls
	bool is_witness;
};

struct court {
	struct comparison *comparison;
	struct comparison_options options;
	struct evidence *evidence; // by change
	double *scratch;           // as many
	double deviations;
	double least_impact_ns;
	bool counts_repeat; // most rows have exactly as many calls in both
};

static inline enum side slower_side(double ratio)
{
	return ratio > 0 ? NEW : OLD;
}
