// How far the own time of a function's calls moved between two traces, and how much of that may be
// chance.
//
// Neighbouring calls share their luck, so the unit is a batch of consecutive calls. A busy machine
// only ever adds time, in spells, so the quickest batches of one trace are set against the quickest
// of the other.
#pragma once

#include "analysis/diff/call_series.h"

// What stands for a batch.
enum measure {
	MEASURE_USUAL, // the mean of its faster half
	MEASURE_MEAN,  // the mean of all but its slowest hundredth
	MEASURE_TAIL,  // its p99
	MEASURES,
};

// Ratios are natural logarithms of new over old.
struct shift {
	unsigned batches;       // 0 if there are too few calls, and then nothing else is set
	double level_ns[SIDES]; // of the quickest batches
	double ratio;
	double best_ratio;    // of the very quickest
	bool has_spread;      // batches are large enough for the next
	double spread[SIDES]; // between the quartiles of the calls in one of the quickest batches
	double scatter;       // the standard deviation of one batch's ratio
};

struct shift shift_measure(const struct call_series *old, const struct call_series *new,
			   enum measure measure);

// The ratio that chance gives as rarely as a normal variable exceeds `deviations`.
double shift_chance(const struct shift *shift, double deviations);

// Sorts `values`, and returns the one below which that share of the others lies.
double quantile(double *values, size_t count, double share);
