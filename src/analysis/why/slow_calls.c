#include "analysis/why/slow_calls.h"

#include "analysis/partial.h"
#include "analysis/why/path_timer.h"
#include "base/memory.h"

// Among few calls, one may be both.
enum role {
	ROLE_SLOW,
	ROLE_TYPICAL,
	ROLES,
};

struct tree_builder {
	struct call_visitor visitor;
	struct slow_calls *calls;
	struct map wanted[ROLES]; // by serial, until the call ends: its index in the census
};

struct follower {
	struct path_timer timers[ROLES];
	size_t count;
	struct slow_call *slow; // or NULL
};

static void *follow_call(struct call_visitor *visitor, const struct whole_call *call,
			 const struct event *entry, enum sched_state state)
{
	struct tree_builder *builder = (struct tree_builder *)visitor;
	struct slow_calls *calls = builder->calls;
	const uint64_t *rank = map_find(&builder->wanted[ROLE_SLOW], call->serial);
	bool is_typical = map_find(&builder->wanted[ROLE_TYPICAL], call->serial);

	if (!rank && !is_typical)
		return NULL;

	struct follower *follower = NEW(struct follower);

	if (rank) {
		struct slow_call *slow = &calls->slowest.items[*rank];
		struct path_timer *timer = &follower->timers[follower->count++];

		path_timer_init(timer, &slow->tree, entry, state);
		path_timer_list_waits(timer, &slow->waits);
		follower->slow = slow;
	}
	if (is_typical)
		path_timer_init(&follower->timers[follower->count++], &calls->typical, entry,
				state);
	return follower;
}

static void keep_mark(struct slow_call *slow, const struct event *event)
{
	if (slow->mark_count++ < MOST_KEPT_MARKS)
		VECTOR_PUSH(&slow->marks, (struct kept_mark){ event->time_ns,
							      { xstrdup(event->mark->text),
								event->mark->truncated } });
}

static void take_event(void *context, const struct event *event)
{
	struct follower *follower = context;

	for (size_t i = 0; i < follower->count; i++)
		path_timer_take(&follower->timers[i], event);
	if (event->type == EVENT_MARK && follower->slow)
		keep_mark(follower->slow, event);
}

static void unfollow_call(void *context)
{
	struct follower *follower = context;

	for (size_t i = 0; i < follower->count; i++)
		path_timer_deinit(&follower->timers[i]);
	free(follower);
}

static void end_call(struct call_visitor *visitor, const struct whole_call *call)
{
	struct map *wanted = ((struct tree_builder *)visitor)->wanted;

	map_remove(&wanted[ROLE_SLOW], call->serial);
	map_remove(&wanted[ROLE_TYPICAL], call->serial);
	visitor->satisfied = !wanted[ROLE_SLOW].count && !wanted[ROLE_TYPICAL].count;
}

static void want_calls(struct map *wanted, const call_list *calls)
{
	for (size_t i = 0; i < calls->count; i++)
		*map_insert(wanted, calls->items[i].serial) = i;
}

static void build_trees(struct slow_calls *calls, struct trace *trace,
			const struct selection *selection, const bool *chosen)
{
	struct tree_builder builder = { { follow_call, take_event, unfollow_call, end_call },
					calls };

	want_calls(&builder.wanted[ROLE_SLOW], &calls->census.slowest);
	want_calls(&builder.wanted[ROLE_TYPICAL], &calls->census.typical);
	walk_calls(trace, selection, chosen, &builder.visitor, "comparing calls");
	map_deinit(&builder.wanted[ROLE_SLOW]);
	map_deinit(&builder.wanted[ROLE_TYPICAL]);
}

// On any thread: the kernel's rings are shared, and a waker is part of the answer.
static bool has_gap_during(const struct trace *trace, const struct whole_call *call)
{
	VECTOR_FOR_EACH(note, &trace->notes)
		if (note->type == EVENT_GAP && note->time_ns >= call->start_ns &&
		    note->time_ns <= call->end_ns)
			return true;
	return false;
}

static void set_stage(struct progress_watcher *watcher, unsigned before, unsigned after)
{
	if (!watcher)
		return;
	watcher->stages_before = before;
	watcher->stages_after = after;
}

static void explain_calls(struct slow_calls *calls, struct trace *trace,
			  const struct selection *selection, const bool *chosen, size_t most,
			  const struct thread_moment *moment)
{
	struct call_census *census = &calls->census;

	*calls = (struct slow_calls){ 0 };
	set_stage(selection->watcher, 0, 1);
	call_census_init(census, trace, selection, chosen, most, moment);
	if (!census->slowest.count)
		return;
	VECTOR_FOR_EACH(call, &census->slowest)
		VECTOR_PUSH(&calls->slowest,
			    (struct slow_call){ call, .has_gap = has_gap_during(trace, call) });
	set_stage(selection->watcher, 1, 0);
	build_trees(calls, trace, selection, chosen);
	if (selection->watcher && selection->watcher->has_given_up)
		return;
	VECTOR_FOR_EACH(slow, &calls->slowest) {
		if (call_stands_out(census, slow->call))
			find_causes(&slow->causes, &slow->tree, &calls->typical,
				    census->typical.count);
		slow->others_stalled_ns = stall_overlap_ns(trace, &slow->waits);
	}
}

void slow_calls_init(struct slow_calls *calls, struct trace *trace,
		     const struct selection *selection, const bool *chosen, size_t most)
{
	explain_calls(calls, trace, selection, chosen, most, NULL);
}

void slow_calls_init_at(struct slow_calls *calls, struct trace *trace,
			const struct selection *selection, const bool *chosen,
			struct thread_moment moment)
{
	explain_calls(calls, trace, selection, chosen, 1, &moment);
}

void slow_calls_deinit(struct slow_calls *calls)
{
	VECTOR_FOR_EACH(slow, &calls->slowest) {
		path_tree_deinit(&slow->tree);
		VECTOR_DEINIT(&slow->causes);
		VECTOR_DEINIT(&slow->waits);
		VECTOR_FOR_EACH(kept, &slow->marks)
			free((char *)kept->mark.text);
		VECTOR_DEINIT(&slow->marks);
	}
	VECTOR_DEINIT(&calls->slowest);
	path_tree_deinit(&calls->typical);
	call_census_deinit(&calls->census);
}

const struct wake_up *cause_wake_up(const struct slow_call *slow, const struct cause *cause)
{
	const struct wake_up *longest = &slow->tree.nodes.items[cause->node].longest_wait;

	return cause->state == SCHED_BLOCKED && longest->change.waker_kind != WAKER_NONE ? longest
											 : NULL;
}

// From `node` up to the root, which is left out.
static const struct trace_function *partial_on_path(const struct path_tree *tree, uint32_t node,
						    const struct trace *trace,
						    struct time_window window)
{
	for (; node; node = tree->nodes.items[node].parent) {
		struct path_step step = tree->nodes.items[node].step;

		if (!step.is_syscall &&
		    function_is_partial(&trace->functions.items[step.id], window))
			return &trace->functions.items[step.id];
	}
	return NULL;
}

const struct trace_function *cause_partial_function(const struct slow_call *slow,
						    const struct cause *cause,
						    const struct trace *trace,
						    struct time_window window)
{
	const struct trace_function *found =
		partial_on_path(&slow->tree, cause->node, trace, window);

	for (size_t i = 0; !found && i < cause->repeat_count; i++)
		found = partial_on_path(&slow->tree, cause->repeats[i].node, trace, window);
	return found;
}

bool slow_calls_overflowed(const struct slow_calls *calls)
{
	VECTOR_FOR_EACH(slow, &calls->slowest)
		if (slow->tree.overflowed)
			return true;
	return calls->typical.overflowed;
}
