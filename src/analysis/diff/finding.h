// The ways in which a row may have changed, each with the noise that could explain it.
#pragma once

#include "analysis/diff/court.h"

// Ratios are natural logarithms, as in shift.h.
#define LEAST_RATIO 0.06 // below which nothing is a change

// One way in which a row may have changed.
struct finding {
	enum verdict up, down;
	double ratio, noise, impact_ns;
	bool is_sound; // nothing speaks against it
};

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
