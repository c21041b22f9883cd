#include "analysis/diff/finding.h"

#include <math.h>

#include "analysis/diff/machine.h"
#include "base/numbers.h"

#define WITNESS_CHANCE 0.08 // a row that chance moves further says nothing of the machine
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

static double share_of_own(const struct call_series *series, double ns)
{
	return fmin(ns / fmax((double)series->own_ns, 1), 1);
}

static double per_call(const struct call_series *series, uint64_t amount)
{
	return (double)amount / (double)larger(series->calls, 1);
}

void gather_evidence(struct evidence *evidence, const struct change *change)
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

double borrowed_ns(const struct court *court, const struct change *change, enum side side,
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

struct finding examine_calls(const struct court *court, size_t row, enum measure measure,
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
	double memory = asks_machine && !is_tail ? memory_noise(court, row) : 0;
	double chance = fmax(floor, shift_chance(shift, court->deviations));
	double noise = fmax(chance + machine * running, floor + memory * running) +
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

struct finding examine_sum(const struct court *court, const struct change *change)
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

struct finding examine_count(const struct court *court, const struct change *change)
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
