#include "analysis/profile.h"

#include "analysis/selection.h"
#include "base/map.h"

static inline void tally_enter(struct tally *tally, const struct event *event)
{
	tally->open++;
	if (__builtin_expect(event->resumed, 0)) {
		tally->resumptions++;
		tally->in_progress += event->in_progress;
	}
}

// Apart, to keep the hot loop small.
__attribute__((noinline)) static void tally_rare_ending(struct tally *tally,
							const struct event *event)
{
	if (tally->result && value_error(tally->result, values_result(event_values(event))))
		tally->errors++;
	if (event->in_progress)
		tally->unmeasured++;
	else
		distribution_add(&tally->durations, event->earlier_ns + event->duration_ns);
}

static inline void tally_exit(struct tally *tally, const struct event *event, uint64_t callees_ns)
{
	uint64_t duration_ns = event->duration_ns;

	tally->self_ns += duration_ns - callees_ns;
	tally->total_ns += --tally->open ? 0 : duration_ns;
	if (__builtin_expect(event->how > EXIT_UNWOUND, 0)) {
		tally->untimed += event->how == EXIT_UNTIMED;
		tally->switches += event->how == EXIT_SWITCHED;
		if (event->how != EXIT_UNFINISHED)
			return;
		tally->cut_short++;
	}
	if (__builtin_expect(event->in_progress || event->in_kernel, 0))
		tally_rare_ending(tally, event);
	else
		distribution_add(&tally->durations, event->earlier_ns + duration_ns);
}

// The function's result, if that can be an error.
static const struct field *fallible_result(const struct profile *profile, uint32_t function)
{
	const struct signature *signature =
		profile->trace ? profile->trace->functions.items[function].signature : NULL;

	return signature && field_can_be_error(&signature->fields[RESULT_FIELD])
		       ? &signature->fields[RESULT_FIELD]
		       : NULL;
}

// Before the call's `tally_exit`.
static void tally_waits(struct tally *tally, struct waits waits)
{
	if (tally->open > 1)
		return;
	tally->waits.runnable_ns += waits.runnable_ns;
	tally->waits.blocked_ns += waits.blocked_ns;
}

struct function_walk {
	struct tally *tallies;
	// For each open call, the time that it has spent in callees, with room for every event of
	// the batch to be an entry. The first stands for no call.
	VECTOR(uint64_t) callees_ns;
	size_t depth;
	struct wait_tracker tracker;
};

// `top` points into `callees_ns`. Both return the new top.
static inline uint64_t *push_call(struct tally *tallies, uint64_t *top, const struct event *event)
{
	tally_enter(&tallies[event->function], event);
	*++top = 0;
	return top;
}

static inline uint64_t *pop_call(struct tally *tallies, uint64_t *top, const struct event *event)
{
	uint64_t callees_ns = *top--;

	*top += event->duration_ns;
	tally_exit(&tallies[event->function], event, callees_ns);
	return top;
}

// The hot loop. Returns the first event that has a bearing on waits.
static const struct event *tally_plain_calls(struct function_walk *walk, const struct event *event,
					     const struct event *end)
{
	struct tally *tallies = walk->tallies;
	uint64_t *top = walk->callees_ns.items + walk->depth;
	const uint64_t *waited = walk->callees_ns.items + walk->tracker.waited_depth;

	for (; event < end; event++) {
		if (event->type == EVENT_ENTER)
			top = push_call(tallies, top, event);
		else if (event->type == EVENT_EXIT && top > waited)
			top = pop_call(tallies, top, event);
		else
			break;
	}
	walk->depth = (size_t)(top - walk->callees_ns.items);
	return event;
}

static void tally_any_event(struct function_walk *walk, const struct event *event)
{
	uint64_t *top = walk->callees_ns.items + walk->depth;
	struct waits waits = wait_tracker_take(&walk->tracker, event, walk->depth);

	if (event->type == EVENT_ENTER) {
		top = push_call(walk->tallies, top, event);
	} else if (event->type == EVENT_EXIT) {
		tally_waits(&walk->tallies[event->function], waits);
		top = pop_call(walk->tallies, top, event);
	} else if (event->type == EVENT_HIDDEN) {
		*top += event->duration_ns;
	}
	walk->depth = (size_t)(top - walk->callees_ns.items);
}

static void tally_batch(struct function_walk *walk, const struct event *event, size_t count)
{
	const struct event *end = event + count;

	VECTOR_RESERVE(&walk->callees_ns, walk->depth + count + 1);
	wait_tracker_set_thread(&walk->tracker, event->thread);
	while (event < end) {
		if (!wait_tracker_is_waiting(&walk->tracker))
			event = tally_plain_calls(walk, event, end);
		if (event < end)
			tally_any_event(walk, event++);
	}
}

void profile_functions(struct profile *profile, struct event_stream *stream, size_t function_count)
{
	struct function_walk walk = { 0 };
	const struct event *events;

	VECTOR_RESERVE(&profile->tallies, function_count);
	walk.tallies = profile->tallies.items;
	for (uint32_t function = 0; function < function_count; function++)
		walk.tallies[function].result = fallible_result(profile, function);
	for (size_t count; (count = stream->next(stream, &events));)
		tally_batch(&walk, events, count);
	VECTOR_DEINIT(&walk.callees_ns);
	wait_tracker_deinit(&walk.tracker);

	for (uint32_t function = 0; function < function_count; function++) {
		struct tally *tally = &profile->tallies.items[function];

		tally->function = function;
		tally->caller = NO_FUNCTION;
		if (tally_calls(tally) || tally->resumptions)
			profile->tallies.items[profile->tallies.count++] = *tally;
	}
}

struct edge_frame {
	uint64_t callees_ns;
	uint32_t function;
	uint32_t tally; // counting from 1; 0 if the edge is not wanted
};

struct edge_walk {
	struct profile *profile;
	const bool *callers, *callees;
	struct map tally_of_edge;
	VECTOR(struct edge_frame) stack; // above one frame for NO_FUNCTION
	struct wait_tracker tracker;
};

static uint32_t edge_tally(struct edge_walk *walk, uint32_t caller, uint32_t callee)
{
	if ((walk->callees && !walk->callees[callee]) ||
	    (walk->callers && (caller == NO_FUNCTION || !walk->callers[caller])))
		return 0;

	uint64_t *number = map_insert(&walk->tally_of_edge, (uint64_t)caller << 32 | callee);

	if (!*number) {
		VECTOR_PUSH(&walk->profile->tallies,
			    (struct tally){ .result = fallible_result(walk->profile, callee),
					    .function = callee,
					    .caller = caller });
		*number = walk->profile->tallies.count;
	}
	return (uint32_t)*number;
}

static void walk_event(struct edge_walk *walk, const struct event *event)
{
	struct edge_frame *top = VECTOR_LAST(&walk->stack);
	struct waits waits = wait_tracker_take(&walk->tracker, event, walk->stack.count - 1);

	if (event->type == EVENT_ENTER) {
		uint32_t tally = edge_tally(walk, top->function, event->function);

		if (tally)
			tally_enter(&walk->profile->tallies.items[tally - 1], event);
		VECTOR_PUSH(&walk->stack, (struct edge_frame){ 0, event->function, tally });
	} else if (event->type == EVENT_EXIT) {
		if (top->tally) {
			struct tally *tally = &walk->profile->tallies.items[top->tally - 1];

			tally_waits(tally, waits);
			tally_exit(tally, event, top->callees_ns);
		}
		top[-1].callees_ns += event->duration_ns;
		walk->stack.count--;
	} else if (event->type == EVENT_HIDDEN) {
		top->callees_ns += event->duration_ns;
	}
}

void profile_edges(struct profile *profile, struct event_stream *stream, const bool *callers,
		   const bool *callees)
{
	struct edge_walk walk = { .profile = profile, .callers = callers, .callees = callees };
	const struct event *events;

	VECTOR_PUSH(&walk.stack, (struct edge_frame){ .function = NO_FUNCTION });
	for (size_t count; (count = stream->next(stream, &events));) {
		wait_tracker_set_thread(&walk.tracker, events->thread);
		for (size_t i = 0; i < count; i++)
			walk_event(&walk, &events[i]);
	}
	wait_tracker_deinit(&walk.tracker);
	map_deinit(&walk.tally_of_edge);
	VECTOR_DEINIT(&walk.stack);
}

void profile_deinit(struct profile *profile)
{
	VECTOR_FOR_EACH(tally, &profile->tallies)
		distribution_deinit(&tally->durations);
	VECTOR_DEINIT(&profile->tallies);
}

// Every entry has an exit, so entries need not be counted.
uint64_t tally_calls(const struct tally *tally)
{
	return tally->durations.count + tally->unmeasured + tally->untimed + tally->switches -
	       tally->resumptions;
}

uint64_t tally_running_ns(const struct tally *tally)
{
	uint64_t waited_ns = tally->waits.runnable_ns + tally->waits.blocked_ns;

	return tally->total_ns > waited_ns ? tally->total_ns - waited_ns : 0;
}

bool tally_is_timed(const struct tally *tally)
{
	return !tally->untimed || tally->durations.count || tally->total_ns;
}

uint64_t tally_unfinished(const struct tally *tally)
{
	uint64_t came_back = tally->resumptions - tally->in_progress;

	return tally->cut_short + (tally->switches > came_back ? tally->switches - came_back : 0);
}
