#include "analysis/diff/judgement.h"

#include <math.h>

#include "analysis/diff/finding.h"
#include "base/memory.h"
#include "base/numbers.h"

#define FALSE_ALARMS 0.001  // the chance of one, over all rows
#define LEAST_SHARE 0.002   // of the run, below which nothing is a change
#define LEAST_IMPACT_NS 1e5 // likewise

static bool is_in_both(const struct change *change)
{
	return !change->pair->obstacle && series_has_calls(change->series[OLD]) &&
	       series_has_calls(change->series[NEW]);
}

// Without batches there are only sums and counts, and those need all of both runs.
static bool is_compared(const struct court *court, size_t row)
{
	return is_in_both(&court->comparison->changes.items[row]) &&
	       (court->comparison->is_whole || court->evidence[row].shifts[MEASURE_USUAL].batches);
}

static bool holds(const struct court *court, struct finding finding)
{
	return finding.is_sound && fabs(finding.ratio) > finding.noise &&
	       fabs(finding.impact_ns) >= court->least_impact_ns;
}

static void set_growth(struct change *change, struct finding finding)
{
	change->is_measured = true;
	change->growth = expm1(finding.ratio);
	change->noise = fabs(expm1(copysign(finding.noise, finding.ratio)));
}

// Of the findings that hold, the verdict is the one that moves most time.
static void consider(const struct court *court, struct change *change, struct finding finding)
{
	if (!holds(court, finding) || fabs(finding.impact_ns) <= fabs(change->impact_ns))
		return;
	set_growth(change, finding);
	change->verdict = finding.ratio > 0 ? finding.up : finding.down;
	change->impact_ns = finding.impact_ns;
	change->is_notable = true;
}

static void judge(const struct court *court, size_t row)
{
	struct change *change = &court->comparison->changes.items[row];
	const struct shift *shifts = court->evidence[row].shifts;
	struct finding sum = examine_sum(court, change), count = examine_count(court, change);
	bool was_slower = false;

	change->has_few_calls = !shifts[MEASURE_USUAL].batches;
	set_growth(change,
		   change->has_few_calls ? sum : examine_calls(court, row, MEASURE_USUAL, false));
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		// Witnesses take long to ask, and can only acquit.
		if (!shifts[measure].batches ||
		    !holds(court, examine_calls(court, row, measure, false)))
			continue;

		struct finding finding = examine_calls(court, row, measure, true);

		if (measure == MEASURE_USUAL)
			set_growth(change, finding);
		was_slower |= finding.ratio > 0;
		consider(court, change, finding);
	}
	// The sum is the rougher figure, so it has the word only if batches missed most of it.
	if (fabs(sum.impact_ns) > 2 * fabs(change->impact_ns))
		consider(court, change, sum);
	// Calls may be cheaper because there are more of them, or dearer because there are fewer.
	if (holds(court, count) && count.ratio * change->impact_ns < 0 &&
	    change->growth * (count.ratio + log1p(change->growth)) <
		    LEAST_RATIO * fabs(change->growth))
		change->impact_ns = 0;
	consider(court, change, count);
	court->comparison->excused += was_slower && !change->is_notable;
}

static void judge_uncompared(const struct court *court, struct change *change)
{
	double impact_ns =
		(double)change->series[NEW]->own_ns - (double)change->series[OLD]->own_ns;

	// What was not read may have held every call of it.
	if (change->pair->obstacle || !court->comparison->is_whole) {
		change->verdict = VERDICT_NOT_COMPARED;
		return;
	}
	change->verdict = series_has_calls(change->series[NEW]) ? VERDICT_NEW : VERDICT_GONE;
	change->impact_ns = impact_ns;
	change->is_notable =
		fabs(impact_ns) - borrowed_ns(court, change, slower_side(impact_ns), true) >=
		court->least_impact_ns;
}

static void weigh_the_whole(struct court *court)
{
	struct comparison *comparison = court->comparison;
	size_t repeats = 0;

	for (size_t i = 0; i < comparison->changes.count; i++) {
		const struct change *change = &comparison->changes.items[i];

		if (is_in_both(change))
			gather_evidence(&court->evidence[i], change);
		if (!is_compared(court, i))
			continue;
		comparison->compared++;
		repeats += change->series[OLD]->calls == change->series[NEW]->calls;
		if (court->evidence[i].is_witness)
			court->scratch[comparison->witnesses++] =
				court->evidence[i].shifts[MEASURE_USUAL].ratio;
	}
	if (comparison->witnesses)
		comparison->common_growth =
			expm1(quantile(court->scratch, comparison->witnesses, 0.5));
	court->counts_repeat = repeats >= 2 && 3 * repeats >= 2 * comparison->compared;

	// A bound on the normal tail, shared among the rows.
	court->deviations = sqrt(2 * log((double)larger(comparison->compared, 1) / FALSE_ALARMS));

	// Threads that only wait would make any change look small.
	double busy_ns = fmin((double)comparison->own_ns[OLD],
			      (double)comparison->sets[OLD].load.running_ns);

	court->least_impact_ns = fmax(LEAST_IMPACT_NS, LEAST_SHARE * busy_ns);
}

void judge_changes(struct comparison *comparison, struct comparison_options options)
{
	size_t count = comparison->changes.count;
	AUTO_FREE struct evidence *evidence = xcalloc(count + 1, sizeof(*evidence));
	AUTO_FREE double *scratch = xcalloc(count + 1, sizeof(*scratch));
	struct court court = { comparison, options, evidence, scratch };

	weigh_the_whole(&court);
	for (size_t i = 0; i < count; i++) {
		if (is_compared(&court, i))
			judge(&court, i);
		else
			judge_uncompared(&court, &comparison->changes.items[i]);
	}
}
