// The programs earn an allowance as they work, and each call spends some of it. Once they are in
// debt by more than a little, the functions that did most to run it up are dropped.
#include "sources/functions/budget.h"

#include <math.h>
#include <time.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"

#define CHECK_EVERY_NS 5e5 // of the probe's time
#define DEBT_MAX_NS 3e6
#define CREDIT_MAX_NS 1e7
// Dropping aims this far below the limit, so that it is seldom needed again.
#define AIM 0.6
// The rest of a program's time is hard to tell beneath a flood of calls, so one step leaves this
// much.
#define LEAST_LEFT 0.05
// Beside functions that stay and cost so many times more, the others are not worth their loss.
#define HOPELESS_RATIO 10

enum {
	CALIBRATION_ROUNDS = 16,
	CALIBRATION_READS = 128,
	// Besides its two clock reads, a call runs two stubs, and the gate twice.
	PROBE_COST_IN_READS = 3,
	// More than this is the recorder's other work, which dropping functions would not end.
	RECORDER_COST_IN_READS = 4,
};

struct budget {
	double share;
	double read_ns; // of the probe's clock
	struct call_tally tally;
	uint64_t checked_weight, recorder_ns;
	double debt_ns;
	// Since the programs were last out of debt.
	double cost_ns, work_ns, weight;
	bool has_remarked;
};

struct candidate {
	double score, weight;
	uint32_t site;
};

static double time_clock_read(const struct trace_clock *clock)
{
	uint64_t best_ns = UINT64_MAX;

	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		uint64_t start_ns = monotonic_ns();

		for (int i = 0; i < CALIBRATION_READS; i++)
			trace_clock_ticks(clock);
		best_ns = smaller(best_ns, monotonic_ns() - start_ns);
	}
	return (double)best_ns / CALIBRATION_READS;
}

struct budget *budget_create(double share, struct site_numbers *sites,
			     const struct trace_clock *clock)
{
	struct budget *budget = NEW(struct budget);

	budget->share = share;
	budget->read_ns = time_clock_read(clock);
	budget->recorder_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	sites->tally = &budget->tally;
	return budget;
}

void budget_destroy(struct budget *budget)
{
	VECTOR_DEINIT(&budget->tally.functions);
	free(budget);
}

static uint64_t take_cpu_time(struct traced_process *process)
{
	uint64_t before_ns = process->cpu_ns;
	clockid_t clock;

	if (!clock_getcpuclockid(process->pid, &clock))
		process->cpu_ns = larger(before_ns, clock_ns(clock));
	return process->cpu_ns - before_ns;
}

void budget_meet_process(struct traced_process *process)
{
	take_cpu_time(process);
}

static double take_programs_time(const struct function_source *source)
{
	const struct map *processes = &source->processes_by_pid;
	uint64_t total_ns = 0;

	MAP_FOR_EACH(entry, processes)
		total_ns += take_cpu_time((struct traced_process *)(uintptr_t)entry->value);
	return (double)total_ns;
}

static void start_afresh(struct budget *budget)
{
	call_tally_clear(&budget->tally);
	budget->cost_ns = budget->work_ns = budget->weight = 0;
}

static void settle_accounts(struct budget *budget, const struct function_source *source,
			    double weight)
{
	uint64_t recorder_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	double probe_ns = weight * PROBE_COST_IN_READS * budget->read_ns;
	double cost_ns = probe_ns + fmin((double)(recorder_ns - budget->recorder_ns),
					 weight * RECORDER_COST_IN_READS * budget->read_ns);
	double work_ns = fmax(take_programs_time(source) - probe_ns, 0);

	budget->recorder_ns = recorder_ns;
	budget->checked_weight = budget->tally.weight;
	budget->debt_ns = fmax(budget->debt_ns + cost_ns - budget->share * work_ns, -CREDIT_MAX_NS);
	budget->cost_ns += cost_ns;
	budget->work_ns += work_ns;
	budget->weight += weight;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return (a->score < b->score) - (a->score > b->score);
}

// The more calls and the shorter, the less its absence hides. Calls that were not timed can
// at most have shared all of the time.
static double score_of(const struct budget *budget, const struct function_tally *function)
{
	double mean_ns = function->timed
				 ? (double)function->timed_ns / (double)function->timed
				 : (budget->work_ns + budget->cost_ns) / (double)function->weight;

	return (double)function->weight / (mean_ns + budget->read_ns);
}

static void remark_on_excess(struct budget *budget, struct function_source *source)
{
	if (!budget->has_remarked)
		trace_writer_add_remark(source->writer, "--budget was exceeded by functions that "
							"stay, as they were named or enabled");
	budget->has_remarked = true;
}

static bool drop_functions(struct budget *budget, struct function_source *source)
{
	const struct site_numbers *sites = &source->modules.sites;
	double allowed = budget->share * budget->work_ns / budget->cost_ns * budget->weight;
	double left = budget->weight, kept = 0;
	VECTOR(struct candidate) candidates = { 0 };
	bool has_dropped = false;

	VECTOR_FOR_EACH(function, &budget->tally.functions) {
		if (!function->weight)
			continue;
		if (sites->states[function->site].is_kept)
			kept += (double)function->weight;
		else if (!site_is_on(sites, function->site))
			left -= (double)function->weight; // calls from before it was dropped
		else
			VECTOR_PUSH(&candidates,
				    (struct candidate){ score_of(budget, function),
							(double)function->weight, function->site });
	}
	VECTOR_SORT(&candidates, compare_candidates);
	if (kept > allowed && kept > budget->weight / 2)
		remark_on_excess(budget, source);

	double aim =
		fmax(AIM * allowed, kept + fmax(LEAST_LEFT * (left - kept), kept / HOPELESS_RATIO));

	VECTOR_FOR_EACH(candidate, &candidates) {
		if (left <= aim)
			break;
		modules_turn_off(&source->modules, candidate->site, SWITCH_DROPPED);
		left -= candidate->weight;
		has_dropped = true;
	}
	VECTOR_DEINIT(&candidates);
	return has_dropped;
}

bool budget_enforce(struct budget *budget, struct function_source *source)
{
	double weight = (double)(budget->tally.weight - budget->checked_weight);

	if (weight * PROBE_COST_IN_READS * budget->read_ns < CHECK_EVERY_NS)
		return false;
	settle_accounts(budget, source, weight);
	if (budget->debt_ns <= 0)
		start_afresh(budget);
	if (budget->debt_ns <= DEBT_MAX_NS)
		return false;
	bool has_dropped = drop_functions(budget, source);

	budget->debt_ns = 0;
	start_afresh(budget);
	return has_dropped;
}
