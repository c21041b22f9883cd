#include "analysis/diff/machine.h"

#include <math.h>

#define CLOCK_RATIO 0.06         // a core's clock steps by about this
#define WITNESS_SHARE 0.85       // of the witnesses moved less than the one that counts
#define CLOCK_WITNESS_SHARE 0.25 // likewise for the clock, which moves them all
#define SENSITIVITY 1.5          // a row may feel the machine so much more than that one
#define EVEN_SPREAD 0.01         // calls that are more alike than this feel only the clock
#define SHAKEN_SPREAD 0.002      // a spread has grown if it has doubled, and gained this
#define MEMORY_RATIO 0.08        // the most that a row's own spread excuses
#define BRIEF_CALL_NS 1000       // the spread of shorter calls is that of the tracing

static bool ran_together(const struct evidence *a, const struct evidence *b, enum side side)
{
	double both =
		fmin(a->to_ns[side], b->to_ns[side]) - fmax(a->from_ns[side], b->from_ns[side]);
	double either =
		fmax(a->to_ns[side], b->to_ns[side]) - fmin(a->from_ns[side], b->from_ns[side]);

	return both >= either / 2;
}

// A shared core slows some code and spares other code, but it makes all calls less alike.
static bool is_shaken(const struct evidence *evidence, enum side side)
{
	const struct shift *usual = &evidence->shifts[MEASURE_USUAL];

	return usual->has_spread && usual->spread[side] > 2 * usual->spread[!side] + SHAKEN_SPREAD;
}

static bool is_even(const struct evidence *evidence, enum side side)
{
	const struct shift *usual = &evidence->shifts[MEASURE_USUAL];

	return usual->has_spread && usual->spread[side] < EVEN_SPREAD;
}

static bool suffered(const struct evidence *evidence, enum side side)
{
	return is_shaken(evidence, side) && !is_even(evidence, side);
}

// Whether the row and most of those beside it were shaken.
static bool shared_its_core(const struct court *court, size_t row, enum side side)
{
	const struct evidence *own = &court->evidence[row];
	size_t beside = 0, shaken = 0;

	if (!suffered(own, side))
		return false;
	for (size_t i = 0; i < court->comparison->changes.count; i++) {
		const struct evidence *other = &court->evidence[i];

		if (i == row || !other->is_witness || !ran_together(own, other, side))
			continue;
		beside++;
		shaken += is_shaken(other, side);
	}
	return 2 * shaken > beside;
}

// How far a row was slower in `side`, beyond chance.
static double testimony(const struct evidence *witness, enum measure measure, enum side side,
			bool is_of_clock)
{
	const struct shift *shift = &witness->shifts[measure];
	double ratio = is_of_clock ? shift->best_ratio : shift->ratio;

	if (is_of_clock && suffered(witness, side))
		return 0;
	return (side == NEW ? ratio : -ratio) - shift_chance(shift, 1);
}

// How far other rows moved the way that `row` did; negative if there is none to ask.
static double ask_witnesses(const struct court *court, size_t row, enum measure measure,
			    bool only_concurrent)
{
	const struct evidence *own = &court->evidence[row];
	enum side side = slower_side(own->shifts[measure].ratio);
	bool is_of_clock = measure != MEASURE_TAIL && is_even(own, side);
	double share = is_of_clock ? CLOCK_WITNESS_SHARE : WITNESS_SHARE;
	size_t count = 0;

	for (size_t i = 0; i < court->comparison->changes.count; i++) {
		const struct evidence *other = &court->evidence[i];

		if (i != row && other->is_witness && other->shifts[measure].batches &&
		    (!only_concurrent || ran_together(own, other, side)))
			court->scratch[count++] = testimony(other, measure, side, is_of_clock);
	}
	return count ? fmax(quantile(court->scratch, count, share), 0) : -1;
}

double machine_noise(const struct court *court, size_t row, enum measure measure)
{
	if (court->options.is_steady)
		return 0;

	const struct shift *shift = &court->evidence[row].shifts[measure];

	if (shared_its_core(court, row, slower_side(shift->ratio)))
		return MACHINE_RATIO;

	double near = ask_witnesses(court, row, measure, true);
	double noise = SENSITIVITY * fmax(fmax(near, ask_witnesses(court, row, measure, false)), 0);

	// One witness may be too small to feel the clock.
	if (court->comparison->witnesses < 3)
		noise = fmax(noise, CLOCK_RATIO);
	// With nobody to ask, the sign of a shared core is that times are uneven.
	if (near < 0)
		noise += court->deviations * shift->scatter;
	return fmin(noise, MACHINE_RATIO);
}

double memory_noise(const struct court *court, size_t row)
{
	const struct shift *usual = &court->evidence[row].shifts[MEASURE_USUAL];

	if (court->options.is_steady || !usual->has_spread || usual->level_ns[OLD] < BRIEF_CALL_NS)
		return 0;
	return fmin(fmin(usual->spread[OLD], usual->spread[NEW]), MEMORY_RATIO);
}
