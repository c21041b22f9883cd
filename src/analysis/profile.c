#include "analysis/profile.h"

#include "analysis/selection.h"
#include "base/map.h"

static inline void tally_enter(struct tally *tally, const struct event *event)
{
	tally->open++;
	if (__builtin_expect(event->resumed, 0))
		tally->resumptions++;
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
	distribution_add(&tally->durations, event->earlier_ns + duration_ns);
}

// `top` points at the time that the innermost open call has spent in callees, on a stack with room
// for every event to be an entry. Returns the new top.
static uint64_t *tally_batch(struct tally *tallies, uint64_t *top, const struct event *events,
			     size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (event->type == EVENT_ENTER) {
			tally_enter(&tallies[event->function], event);
			*++top = 0;
		} else if (event->type == EVENT_EXIT) {
			uint64_t callees_ns = *top--;

			*top += event->duration_ns;
			tally_exit(&tallies[event->function], event, callees_ns);
		} else if (event->type == EVENT_HIDDEN) {
			*top += event->duration_ns;
		}
	}
	return top;
}

void profile_functions(struct profile *profile, struct event_stream *stream, size_t function_count)
{
	VECTOR(uint64_t) callees_ns = { 0 };
	const struct event *events;
	size_t depth = 0;

	VECTOR_RESERVE(&profile->tallies, function_count);
	for (size_t count; (count = stream->next(stream, &events));) {
		VECTOR_RESERVE(&callees_ns, depth + count + 1);

		uint64_t *top = tally_batch(profile->tallies.items, callees_ns.items + depth,
					    events, count);

		depth = (size_t)(top - callees_ns.items);
	}
	VECTOR_DEINIT(&callees_ns);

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
};

static uint32_t edge_tally(struct edge_walk *walk, uint32_t caller, uint32_t callee)
{
	if ((walk->callees && !walk->callees[callee]) ||
	    (walk->callers && (caller == NO_FUNCTION || !walk->callers[caller])))
		return 0;

	uint64_t *number = map_insert(&walk->tally_of_edge, (uint64_t)caller << 32 | callee);

	if (!*number) {
		VECTOR_PUSH(&walk->profile->tallies,
			    (struct tally){ .function = callee, .caller = caller });
		*number = walk->profile->tallies.count;
	}
	return (uint32_t)*number;
}

static void walk_event(struct edge_walk *walk, const struct event *event)
{
	struct edge_frame *top = VECTOR_LAST(&walk->stack);

	if (event->type == EVENT_ENTER) {
		uint32_t tally = edge_tally(walk, top->function, event->function);

		if (tally)
			tally_enter(&walk->profile->tallies.items[tally - 1], event);
		VECTOR_PUSH(&walk->stack, (struct edge_frame){ 0, event->function, tally });
	} else if (event->type == EVENT_EXIT) {
		if (top->tally)
			tally_exit(&walk->profile->tallies.items[top->tally - 1], event,
				   top->callees_ns);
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
	for (size_t count; (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++)
			walk_event(&walk, &events[i]);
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
	return tally->durations.count + tally->untimed + tally->switches - tally->resumptions;
}

bool tally_is_timed(const struct tally *tally)
{
	return !tally->untimed || tally->durations.count || tally->total_ns;
}

uint64_t tally_unfinished(const struct tally *tally)
{
	bool some_stayed_out = tally->switches > tally->resumptions;

	return tally->cut_short + (some_stayed_out ? tally->switches - tally->resumptions : 0);
}
