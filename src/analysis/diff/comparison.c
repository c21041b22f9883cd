#include "analysis/diff/comparison.h"

#include <math.h>

#include "analysis/diff/judgement.h"
#include "analysis/state_clock.h"
#include "base/numbers.h"

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		[VERDICT_SAME] = "same",
		[VERDICT_SLOWER] = "slower",
		[VERDICT_SLOWER_TAIL] = "slower tail",
		[VERDICT_MORE_CALLS] = "more calls",
		[VERDICT_FASTER] = "faster",
		[VERDICT_FASTER_TAIL] = "faster tail",
		[VERDICT_FEWER_CALLS] = "fewer calls",
		[VERDICT_NEW] = "new",
		[VERDICT_GONE] = "gone",
		[VERDICT_NOT_COMPARED] = "not compared",
	};

	return names[verdict];
}

static void read_trace(struct comparison *comparison, struct trace *trace, enum side side,
		       struct selection selection, struct comparison_options options)
{
	selection.mark_hidden = true;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &selection, ORDER_BY_THREAD, options.progress_label);

	if (options.by_syscall)
		series_of_syscalls(&comparison->sets[side], stream, &comparison->pairing, side);
	else
		series_of_functions(&comparison->sets[side], stream, trace, &comparison->pairing,
				    side);
}

static void list_changes(struct comparison *comparison)
{
	size_t count = comparison->pairing.pairs.count;

	for (enum side side = OLD; side < SIDES; side++)
		VECTOR_RESERVE(&comparison->sets[side].by_pair, count);
	for (size_t i = 0; i < count; i++) {
		struct change change = { &comparison->pairing.pairs.items[i],
					 { &comparison->sets[OLD].by_pair.items[i],
					   &comparison->sets[NEW].by_pair.items[i] } };

		if (!series_has_calls(change.series[OLD]) && !series_has_calls(change.series[NEW]))
			continue;
		VECTOR_PUSH(&comparison->changes, change);
		for (enum side side = OLD; side < SIDES; side++)
			if (!change.pair->module || pair_stands_alone(change.pair))
				comparison->own_ns[side] += change.series[side]->own_ns;
	}
}

static int compare_weights(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double difference = fabs(b->impact_ns) - fabs(a->impact_ns);
	int order = b->is_notable - a->is_notable;

	order = order ?: (difference > 0) - (difference < 0);
	order = order ?: compare_numbers(b->series[NEW]->self_ns, a->series[NEW]->self_ns);
	return order ?: (a->pair > b->pair) - (a->pair < b->pair);
}

// A cut does not say whether its callees went by name or by their times.
static bool holds_whole_run(const struct trace *trace)
{
	return !trace->damage && !trace->totals.gaps && !trace->beginning_ns && !trace->cut.to_ns &&
	       !(trace->cut.flags & CUT_HIDES_CALLEES);
}

void compare_traces(struct comparison *comparison, struct trace *const traces[SIDES],
		    const struct selection *selection, struct comparison_options options)
{
	if (!options.by_syscall)
		pair_functions(&comparison->pairing, traces, selection->window);
	for (enum side side = OLD; side < SIDES; side++) {
		comparison->sets[side].uses_states =
			trace_knows_states(traces[OLD]) && trace_knows_states(traces[NEW]);
		read_trace(comparison, traces[side], side, *selection, options);
	}
	list_changes(comparison);

	// Which calls pass these filters depends on how fast the machine was.
	comparison->is_whole = holds_whole_run(traces[OLD]) && holds_whole_run(traces[NEW]) &&
			       !((traces[OLD]->cut.flags ^ traces[NEW]->cut.flags) & CUT_CHOOSES) &&
			       !selection->least_ns && !selection->window.from_ns &&
			       selection->window.to_ns == UINT64_MAX;
	comparison->sources_differ =
		strcmp(traces[OLD]->header.sources, traces[NEW]->header.sources) != 0;
	judge_changes(comparison, options);
	VECTOR_SORT(&comparison->changes, compare_weights);
}

void comparison_deinit(struct comparison *comparison)
{
	pairing_deinit(&comparison->pairing);
	series_set_deinit(&comparison->sets[OLD]);
	series_set_deinit(&comparison->sets[NEW]);
	VECTOR_DEINIT(&comparison->changes);
}
