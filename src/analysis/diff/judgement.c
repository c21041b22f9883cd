#include "analysis/diff/judgement.h"

#include <math.h>

#include "analysis/diff/shift.h"
#include "base/memory.h"
#include "base/numbers.h"

// Ratios are natural logarithms, as in shift.h.
#define FALSE_ALARMS 0.001  // the chance of one, over all rows
#define LEAST_RATIO 0.06    // below which nothing is a change
#define LEAST_SHARE 0.002   // of the run, likewise
#define LEAST_IMPACT_NS 1e5 // likewise
#define MACHINE_RATIO 0.69  // a core that is shared can run at half its speed
#define CLOCK_RATIO 0.06    // and its clock steps by about this
#define WITNESS_CHANCE 0.08 // a row that chance moves further says nothing of the machine
#define WITNESS_SHARE 0.85  // of the witnesses moved less than the one that counts
#define SENSITIVITY 1.5     // a row may feel the machine so much more than that one
#define PLACEMENT_NS 4      // what moving code about does to a call
#define CALLEE_NS 10        // and to the return from each of its callees
#define COLD_NS 100         // a miss in the cache, for calls that are this far apart:
#define COLD_GAP_NS 50e3
#define PROBE_NS 50 // the most that tracing a call adds to its caller
#define SYSCALL_PROBE_NS 1000
#define SLICE_NS 4e6          // a thread that wakes may wait so long for a CPU
#define LONG_CALL_NS 200e3    // it may well sleep, or be preempted
#define HICCUP_NS 20e6        // an interrupt or the hypervisor can put this into any call
#define BLIND_HICCUP_NS 100e6 // and a cause that the trace does not show, this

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

static bool is_compared(const struct change *change)
{
	return !change->pair->obstacle && series_has_calls(change->series[OLD]) &&
	       series_has_calls(change->series[NEW]);
}

static enum side slower_side(double ratio)
{
	return ratio > 0 ? NEW : OLD;
}

static double share_of_own(const struct call_series *series, double ns)
{
	return fmin(ns / fmax((double)series->own_ns, 1), 1);
}

static double per_call(const struct call_series *series, uint64_t amount)
{
	return (double)amount / (double)larger(series->calls, 1);
}

static void gather_evidence(struct evidence *evidence, const struct change *change)
{
	for (enum measure measure = 0; measure < MEASURES; measure++)
		evidence->shifts[measure] =
			shift_measure(change->series[OLD], change->series[NEW], measure);

	const struct shift *usual = &evidence->shifts[MEASURE_USUAL];

	if (!usual->batches)
		return;
	evidence->is_witness = shift_chance(usual, 1) < WITNESS_CHANCE;
	for (enum side side = OLD; side < SIDES; side++) {
		const struct call_series *series = change->series[side];
		double first = series->picks.items[series->picks.count / 4].time_ns;
		double last = series->picks.items[series->picks.count * 3 / 4].time_ns;

		evidence->from_ns[side] = fmin(first, last);
		evidence->to_ns[side] = fmax(first, last);
		evidence->is_witness &= share_of_own(series, (double)series->blocked_ns) < 0.5;
	}
}

static bool ran_together(const struct evidence *a, const struct evidence *b, enum side side)
{
	double both =
		fmin(a->to_ns[side], b->to_ns[side]) - fmax(a->from_ns[side], b->from_ns[side]);
	double either =
		fmax(a->to_ns[side], b->to_ns[side]) - fmin(a->from_ns[side], b->from_ns[side]);

	return both >= either / 2;
}

// How far other rows moved the way that `row` did; negative if there is none to ask.
static double ask_witnesses(const struct court *court, size_t row, enum measure measure,
			    bool only_concurrent)
{
	const struct evidence *own = &court->evidence[row];
	double ratio = own->shifts[measure].ratio;
	size_t count = 0;

	for (size_t i = 0; i < court->comparison->changes.count; i++) {
		const struct evidence *other = &court->evidence[i];
		const struct shift *shift = &other->shifts[measure];

		if (i == row || !other->is_witness || !shift->batches ||
		    (only_concurrent && !ran_together(own, other, slower_side(ratio))))
			continue;
		court->scratch[count++] =
			copysign(1, ratio) * shift->ratio - shift_chance(shift, 1);
	}
	return count ? fmax(quantile(court->scratch, count, WITNESS_SHARE), 0) : -1;
}

// The ratio that the machine's speed can account for. A row is never its own witness.
static double machine_noise(const struct court *court, size_t row, enum measure measure)
{
	if (court->options.is_steady)
		return 0;

	const struct shift *shift = &court->evidence[row].shifts[measure];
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

// Of a row's wait for other threads, what their waits for a CPU can account for; or, `wholly`,
// all their time, for a change in which their own rows get the blame.
static double borrowed_ns(const struct court *court, const struct change *change, enum side side,
			  bool wholly)
{
	const struct series_set *set = &court->comparison->sets[side];
	const struct call_series *series = change->series[side];

	if (!series->dependent_ns)
		return 0;

	struct thread_load own = set->by_thread.items[series->blocked_thread];
	uint64_t other_ns =
		set->load.running_ns - own.running_ns + set->load.blocked_ns - own.blocked_ns;

	return fmin((double)series->dependent_ns,
		    (double)(set->load.runnable_ns - own.runnable_ns) +
			    (wholly ? (double)other_ns : 0));
}

// What tracing and the placement of code can add to one call.
static double overhead_ns(const struct court *court, const struct change *change)
{
	const struct call_series *old = change->series[OLD], *new = change->series[NEW];
	double before = per_call(old, old->callees), after = per_call(new, new->callees);
	double syscalls = per_call(old, old->syscalls) + per_call(new, new->syscalls);
	const struct thread_load *load = &court->comparison->sets[OLD].load;
	bool is_cold = per_call(old, load->running_ns + load->blocked_ns) > COLD_GAP_NS;

	return (is_cold ? COLD_NS : PLACEMENT_NS) + CALLEE_NS * fmin(before, after) +
	       PROBE_NS * fabs(after - before) +
	       (court->comparison->sources_differ ? SYSCALL_PROBE_NS * syscalls : 0);
}

static double quickest_ns(const struct call_series *series)
{
	double least = INFINITY;

	VECTOR_FOR_EACH(pick, &series->picks)
		least = fmin(least, pick->own_ns);
	return fmax(least, 1);
}

// Where waits for a CPU cannot be taken out, they may be in every batch, but hardly in every call.
static double least_ratio(const struct court *court, const struct change *change,
			  const struct shift *shift)
{
	const struct call_series *series = change->series[slower_side(shift->ratio)];
	double sign = copysign(1, shift->ratio);
	bool hides_waits = court->comparison->sets[OLD].uses_states
				   ? 100 * series->unseen_wake_ups >= series->timed
				   : shift->level_ns[slower_side(shift->ratio)] > LONG_CALL_NS;

	if (!hides_waits)
		return sign * shift->best_ratio;
	return fmin(sign * shift->best_ratio, sign * log(quickest_ns(change->series[NEW]) /
							 quickest_ns(change->series[OLD])));
}

static struct finding examine_calls(const struct court *court, size_t row, enum measure measure,
				    bool asks_machine)
{
	const struct change *change = &court->comparison->changes.items[row];
	const struct shift *shift = &court->evidence[row].shifts[measure];
	enum side slower = slower_side(shift->ratio);
	const struct call_series *series = change->series[slower];
	bool is_tail = measure == MEASURE_TAIL;
	double base_ns = shift->level_ns[!slower];
	double running = 1 - share_of_own(series, (double)series->blocked_ns);
	double machine = asks_machine ? machine_noise(court, row, measure) : 0;
	double borrowed = share_of_own(series, borrowed_ns(court, change, slower, false));
	double calls = (double)smaller(change->series[OLD]->timed, change->series[NEW]->timed);
	// Interrupts make a tail of their own, which no batch is without.
	double floor = is_tail ? MACHINE_RATIO : LEAST_RATIO;
	double slack_ns = overhead_ns(court, change) + (is_tail ? 1000 : 0);
	double noise = fmax(floor, shift_chance(shift, court->deviations)) + machine * running +
		       log1p(slack_ns / base_ns) - log(fmax(1 - borrowed, 0.01));

	return (struct finding){
		is_tail ? VERDICT_SLOWER_TAIL : VERDICT_SLOWER,
		is_tail ? VERDICT_FASTER_TAIL : VERDICT_FASTER,
		shift->ratio,
		noise,
		(shift->level_ns[NEW] - shift->level_ns[OLD]) * calls * (is_tail ? 0.01 : 1),
		least_ratio(court, change, shift) > fmin(fabs(shift->ratio), 1.5 * noise) * 2 / 3,
	};
}

// For few calls, or a change in few of them. With no batches to go by, it assumes the worst.
static struct finding examine_sum(const struct court *court, const struct change *change)
{
	const struct call_series *old = change->series[OLD], *new = change->series[NEW];
	const double ns[SIDES] = { fmax(per_call(old, old->own_ns), 1),
				   fmax(per_call(new, new->own_ns), 1) };
	double ratio = log(ns[NEW] / ns[OLD]);
	enum side slower = slower_side(ratio);
	const struct call_series *series = change->series[slower], *base = change->series[!slower];
	bool sees_waits = court->comparison->sets[OLD].uses_states;
	double calls = (double)larger(series->calls, 1);
	double running = 1 - share_of_own(base, (double)base->blocked_ns);
	double machine =
		court->options.is_steady ? 0 : expm1(MACHINE_RATIO) * (sees_waits ? 1 : 10);
	// Without scheduling, no one call among several is to be believed.
	double longest_ns = series->calls > 1 ? (double)series->durations.max : 0;
	double slack_ns = (sees_waits ? HICCUP_NS : BLIND_HICCUP_NS + longest_ns) +
			  SLICE_NS * (double)series->unseen_wake_ups +
			  fmax(borrowed_ns(court, change, slower, true),
			       fmin((double)series->dependent_ns, BLIND_HICCUP_NS));

	return (struct finding){
		VERDICT_SLOWER,
		VERDICT_FASTER,
		ratio,
		LEAST_RATIO + log1p(machine * running +
				    (slack_ns / calls + overhead_ns(court, change)) / ns[!slower]),
		(ns[NEW] - ns[OLD]) * (double)larger(smaller(old->calls, new->calls), 1),
		// The same wait may be cut into fewer calls.
		court->comparison->is_whole &&
			(double)series->own_ns > (double)base->own_ns + slack_ns,
	};
}

static struct finding examine_count(const struct court *court, const struct change *change)
{
	const struct call_series *old = change->series[OLD], *new = change->series[NEW];
	double before = (double)larger(old->calls, 1), after = (double)larger(new->calls, 1);
	double ratio = log(after / before);
	double each_ns = fmin(per_call(old, old->own_ns), per_call(new, new->own_ns));
	// How often a thread waits for another is a matter of timing.
	bool is_racy =
		borrowed_ns(court, change, OLD, true) + borrowed_ns(court, change, NEW, true) > 0;
	double chance = court->counts_repeat && !is_racy
				? 0
				: court->deviations * sqrt(1 / before + 1 / after);

	return (struct finding){ VERDICT_MORE_CALLS,
				 VERDICT_FEWER_CALLS,
				 ratio,
				 fmax(LEAST_RATIO, chance) + (is_racy ? MACHINE_RATIO : 0),
				 (after - before) * each_ns,
				 court->comparison->is_whole };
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

static void judge_unpaired(const struct court *court, struct change *change)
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

		if (!is_compared(change))
			continue;
		gather_evidence(&court->evidence[i], change);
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
		if (is_compared(&comparison->changes.items[i]))
			judge(&court, i);
		else
			judge_unpaired(&court, &comparison->changes.items[i]);
	}
}
