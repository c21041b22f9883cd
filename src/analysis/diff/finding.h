// The ways in which a row may have changed, each with the noise that could explain it.
#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/diff/shift.h"

// Ratios are natural logarithms, as in shift.h.
#define LEAST_RATIO 0.06 // below which nothing is a change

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

// One way in which a row may have changed.
struct finding {
	enum verdict up, down;
	double ratio, noise, impact_ns;
	bool is_sound; // nothing speaks against it
};

static inline enum side slower_side(double ratio)
{
	return ratio > 0 ? NEW : OLD;
}

// Measures a row that both traces have, and decides whether it is a witness.
void gather_evidence(struct evidence *evidence, const struct change *change);

// Of a row's wait for other threads, what their waits for a CPU can account for; or, `wholly`,
// all their time, for a change in which their own rows get the blame.
double borrowed_ns(const struct court *court, const struct change *change, enum side side,
		   bool wholly);

// By its batches. Only with `asks_machine` does the noise include what the witnesses say.
struct finding examine_calls(const struct court *court, size_t row, enum measure measure,
			     bool asks_machine);

// For few calls, or a change in few of them. With no batches to go by, it assumes the worst.
struct finding examine_sum(const struct court *court, const struct change *change);

// By its number of calls.
struct finding examine_count(const struct court *court, const struct change *change);
