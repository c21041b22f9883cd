// Runs the two walks in turn, and bounds their time and memory.
#include "base/memory.h"
#include "base/numbers.h"
#include "pt/bearings.h"

enum {
	FIRST_EVENTS = 1 << 12,
	SPARE_EVENTS = 8, // what one step can make, past the end that is checked
	EVENTS_MAX = (1 << 23) - SPARE_EVENTS,
	// A byte holds six returns, each with its call and a jump or two. Only damage makes more.
	EVENTS_PER_BYTE_MAX = 32,
	JUMPS_PER_BYTE_MAX = 256,
};

struct pt_walker *pt_walker_create(const struct pt_job *job, struct pt_graph *graph)
{
	struct pt_walker *walker = NEW(struct pt_walker);

	walker->job = job;
	walker->graph = graph;
	walker->instruction_ns = !job->setup.has_tsc;
	return walker;
}

void pt_walker_destroy(struct pt_walker *walker)
{
	free(walker);
}

struct pt_step pt_walker_advance(struct pt_walker *walker)
{
	struct pt_step step = walker->ahead;

	walker->time_ns = walker->steps.time_ns;
	walker->ahead = pt_steps_quick(&walker->steps);
	return step;
}

static void reserve_events(struct pt_walker *walker, size_t count, size_t wanted)
{
	struct pt_flow *flow = walker->flow;

	if (flow->capacity < wanted) {
		flow->capacity = wanted;
		flow->events = xreallocarray(flow->events, wanted, sizeof(*flow->events));
	}
	walker->out = flow->events + count;
	walker->out_end = flow->events + wanted - SPARE_EVENTS;
}

// The rest of the packets are still counted, and their times read.
static void give_up(struct pt_walker *walker, const char *reason)
{
	pt_lose(walker, reason);
	while (walker->ahead.kind != PT_STEP_END && !walker->ahead.is_next_segment)
		pt_walker_advance(walker);
	walker->is_over = true;
}

// The walk has gone round a loop that takes no packet, so its last calls were never made.
static void break_loop(struct pt_walker *walker)
{
	while (pt_event_kind(walker->out - 1) == PT_EVENT_CALL ||
	       pt_event_kind(walker->out - 1) == PT_EVENT_CROSSING)
		walker->out--;
	give_up(walker, "the PT data does not match the code, in which a loop has no end");
}

static void make_room(struct pt_walker *walker)
{
	size_t events = pt_walker_event_count(walker);
	size_t room = (size_t)(walker->out_end - walker->flow->events) + SPARE_EVENTS;

	if (events >= EVENTS_MAX)
		give_up(walker, "PT data was skipped, as its PSB packets are too far apart");
	else if (events >= FIRST_EVENTS + EVENTS_PER_BYTE_MAX * walker->steps.segment->size)
		break_loop(walker);
	else
		reserve_events(walker, events, 2 * room);
}

static void walk_segment(struct pt_walker *walker, const struct pt_segment *segment)
{
	walker->at.block = NULL;
	walker->bearings = (struct pt_bearings){ 0 };
	walker->instructions = 0;
	walker->jumps_left = FIRST_EVENTS + JUMPS_PER_BYTE_MAX * segment->size;
	walker->is_over = !segment->size;
	walker->flow->reaches_next = false;
	reserve_events(walker, 0, FIRST_EVENTS);
	pt_steps_init(&walker->steps, walker->job, segment);
	if (segment->size)
		pt_walker_advance(walker);
	while (!walker->is_over) {
		if (!walker->jumps_left)
			break_loop(walker);
		else if (walker->out >= walker->out_end)
			make_room(walker);
		else if (walker->at.block)
			pt_walk_carefully(walker, pt_walk_quickly(walker));
		else
			pt_seek(walker);
	}
	pt_end_turn(walker);
}

void pt_walker_run(struct pt_walker *walker, const struct pt_segment *segment, struct pt_flow *flow)
{
	walker->flow = flow;
	walker->defers_targets = false;
	walk_segment(walker, segment);
	// It has turned out that a target was no safe place to begin.
	if (walker->defers_targets && walker->bearings.has_used_target && !walker->job->observer)
		walk_segment(walker, segment);
	flow->count = pt_walker_event_count(walker);
	flow->instructions = walker->instructions;
	flow->packets = walker->steps.counts;
}
