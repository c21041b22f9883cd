#include "analysis/diff/shift.h"

#include <math.h>

#include "base/numbers.h"

enum {
	FEWEST_BATCHES = 5,
	MOST_BATCHES = 64,
	QUICKEST_PART = 4, // a quarter of the batches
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

static double batch_level(const struct pick *picks, size_t count, enum measure measure)
{
	double values[MOST_PICKS];

	for (size_t i = 0; i < count; i++)
		values[i] = picks[i].own_ns;

	double p99 = quantile(values, count, 0.99);

	if (measure == MEASURE_TAIL)
		return p99;
	return mean(values, measure == MEASURE_USUAL ? (count + 1) / 2 : count - count / 100);
}

static void log_levels(const struct call_series *series, enum measure measure, size_t batches,
		       double *levels)
{
	for (size_t i = 0; i < batches; i++) {
		size_t from = series->picks.count * i / batches;
		size_t to = series->picks.count * (i + 1) / batches;

		levels[i] =
			log(fmax(batch_level(series->picks.items + from, to - from, measure), 1));
	}
}

struct shift shift_measure(const struct call_series *old, const struct call_series *new,
			   enum measure measure)
{
	unsigned batches = count_batches(smaller(old->picks.count, new->picks.count), measure);
	struct shift shift = { batches };
	double levels[SIDES][MOST_BATCHES], ratios[MOST_BATCHES], steps[MOST_BATCHES];

	if (!batches)
		return shift;
	log_levels(old, measure, batches, levels[OLD]);
	log_levels(new, measure, batches, levels[NEW]);

	// A program's phases cancel in the ratios, and a spell makes only two large steps.
	for (unsigned i = 0; i < batches; i++)
		ratios[i] = levels[NEW][i] - levels[OLD][i];
	for (unsigned i = 1; i < batches; i++)
		steps[i - 1] = fabs(ratios[i] - ratios[i - 1]);
	shift.scatter = DEVIATIONS_PER_STEP * quantile(steps, batches - 1, 0.5);

	shift.best_ratio = quantile(levels[NEW], batches, 0) - quantile(levels[OLD], batches, 0);
	for (enum side side = OLD; side < SIDES; side++)
		shift.level_ns[side] =
			exp(mean(levels[side], (batches + QUICKEST_PART - 1) / QUICKEST_PART));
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
