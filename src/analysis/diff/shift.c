#include "analysis/diff/shift.h"

#include <math.h>

#include "base/numbers.h"

enum {
	FEWEST_BATCHES = 5,
	MOST_BATCHES = 64,
	FEWEST_FOR_SPREAD = 8, // calls in a batch
	QUICKEST_PART = 4,     // a quarter of the batches
};

// The standard deviation of a normal variable, by the median distance between two draws.
#define DEVIATIONS_PER_STEP 1.048

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double share)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[lround(share * (double)(count - 1))];
}

static double mean(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum / (double)count;
}

static unsigned count_batches(size_t picks, enum measure measure)
{
	size_t batches = measure == MEASURE_TAIL   ? picks / 100
			 : measure == MEASURE_MEAN ? larger(picks / 32, smaller(picks / 4, 16))
						   : larger(picks / 8, smaller(picks, 32));

	return batches < FEWEST_BATCHES ? 0 : (unsigned)smaller(batches, MOST_BATCHES);
}

// Both are logarithms.
struct batch {
	double level, spread;
};

static int compare_levels(const void *left, const void *right)
{
	return compare_doubles(&((const struct batch *)left)->level,
			       &((const struct batch *)right)->level);
}

static struct batch measure_batch(const struct pick *picks, size_t count, enum measure measure)
{
	double values[MOST_PICKS];

	for (size_t i = 0; i < count; i++)
		values[i] = fmax(picks[i].own_ns, 1);

	double level = quantile(values, count, 0.99);

	if (measure != MEASURE_TAIL)
		level = mean(values,
			     measure == MEASURE_USUAL ? (count + 1) / 2 : count - count / 100);
	return (struct batch){ log(level), log(values[count * 3 / 4] / values[count / 4]) };
}

static void measure_batches(const struct call_series *series, enum measure measure, size_t count,
			    struct batch *batches)
{
	for (size_t i = 0; i < count; i++) {
		size_t from = series->picks.count * i / count;
		size_t to = series->picks.count * (i + 1) / count;

		batches[i] = measure_batch(series->picks.items + from, to - from, measure);
	}
}

// Sorts the batches.
static void describe_quickest(struct shift *shift, enum side side, struct batch *batches)
{
	size_t count = (shift->batches + QUICKEST_PART - 1) / QUICKEST_PART;
	double levels[MOST_BATCHES], spreads[MOST_BATCHES];

	qsort(batches, shift->batches, sizeof(*batches), compare_levels);
	for (size_t i = 0; i < count; i++) {
		levels[i] = batches[i].level;
		spreads[i] = batches[i].spread;
	}
	shift->level_ns[side] = exp(mean(levels, count));
	shift->spread[side] = quantile(spreads, count, 0.5);
}

struct shift shift_measure(const struct call_series *old, const struct call_series *new,
			   enum measure measure)
{
	size_t picks = smaller(old->picks.count, new->picks.count);
	unsigned batches = count_batches(picks, measure);
	struct shift shift = { batches };
	struct batch sides[SIDES][MOST_BATCHES];
	double ratios[MOST_BATCHES], steps[MOST_BATCHES];

	if (!batches)
		return shift;
	shift.has_spread = picks / batches >= FEWEST_FOR_SPREAD;
	measure_batches(old, measure, batches, sides[OLD]);
	measure_batches(new, measure, batches, sides[NEW]);

	// A program's phases cancel in the ratios, and a spell makes only two large steps.
	for (unsigned i = 0; i < batches; i++)
		ratios[i] = sides[NEW][i].level - sides[OLD][i].level;
	for (unsigned i = 1; i < batches; i++)
		steps[i - 1] = fabs(ratios[i] - ratios[i - 1]);
	shift.scatter = DEVIATIONS_PER_STEP * quantile(steps, batches - 1, 0.5);

	for (enum side side = OLD; side < SIDES; side++)
		describe_quickest(&shift, side, sides[side]);
	shift.best_ratio = sides[NEW][0].level - sides[OLD][0].level;
	shift.ratio = log(shift.level_ns[NEW] / shift.level_ns[OLD]);
	return shift;
}

double shift_chance(const struct shift *shift, double deviations)
{
	// The mean of the lowest quarter varies about 1.5 times as much as that of all. The
	// scatter is itself a guess, and the more so from few batches, as in Student's t.
	double widening = 1 + (deviations * deviations + 1) / (2.0 * shift->batches);

	return 1.5 * deviations * widening * shift->scatter / sqrt(shift->batches);
}
