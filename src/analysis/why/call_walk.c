#include "analysis/why/call_walk.h"

#include "base/map.h"
#include "base/memory.h"

struct walked_thread {
	bool in_call;
	uint8_t state; // an enum sched_state
	uint32_t depth, kernel_depth;
	struct whole_call call;
	void *follower;
};

// Places in `call_walk.suspended` count from 1.
struct suspended_call {
	struct whole_call call;
	uint64_t next; // with the same key, or else the next free place
	bool waiting;
};

struct call_walk {
	const bool *chosen;
	struct call_visitor *visitor;
	struct walked_thread *threads;
	uint64_t serials, numbers;
	VECTOR(struct suspended_call) suspended;
	struct map place_of_key;
	uint64_t free_place;
};

// A trace does not name coroutines, but a frame comes back with the time that it left with.
static uint64_t suspension_key(uint32_t function, uint64_t run_ns)
{
	return run_ns * UINT64_C(0x9e3779b97f4a7c15) + function;
}

static void suspend(struct call_walk *walk, const struct whole_call *call, uint64_t run_ns)
{
	uint64_t *first = map_insert(&walk->place_of_key, suspension_key(call->function, run_ns));

	if (!walk->free_place) {
		VECTOR_PUSH(&walk->suspended, (struct suspended_call){ 0 });
		walk->free_place = walk->suspended.count;
	}

	uint64_t place = walk->free_place;
	struct suspended_call *kept = &walk->suspended.items[place - 1];

	walk->free_place = kept->next;
	*kept = (struct suspended_call){ *call, *first, true };
	*first = place;
}

static bool resume(struct call_walk *walk, const struct event *entry, struct whole_call *call)
{
	uint64_t key = suspension_key(entry->function, entry->earlier_ns);
	uint64_t *first = walk->suspended.items ? map_find(&walk->place_of_key, key) : NULL;

	if (!first)
		return false;

	uint64_t place = *first;
	struct suspended_call *kept = &walk->suspended.items[place - 1];

	*call = kept->call;
	*first = kept->next;
	if (!*first)
		map_remove(&walk->place_of_key, key);
	*kept = (struct suspended_call){ .next = walk->free_place };
	walk->free_place = place;
	return true;
}

static void enter_call(struct call_walk *walk, struct walked_thread *thread,
		       const struct event *entry)
{
	struct call_visitor *visitor = walk->visitor;

	if (!entry->resumed || entry->in_progress || !resume(walk, entry, &thread->call))
		thread->call = (struct whole_call){ .serial = walk->serials++,
						    .number = entry->resumed ? 0 : ++walk->numbers,
						    .start_ns = entry->time_ns,
						    .thread = entry->thread,
						    .function = entry->function,
						    .level = entry->in_kernel ? thread->kernel_depth
									      : entry->depth,
						    .in_kernel = entry->in_kernel,
						    .in_progress = entry->in_progress };
	thread->in_call = true;
	thread->depth = entry->depth;
	if (visitor->follow)
		thread->follower = visitor->follow(visitor, &thread->call, entry, thread->state);
}

static void end_call(struct call_walk *walk, struct whole_call *call, enum exit_how how)
{
	call->unfinished = how == EXIT_UNFINISHED;
	call->untimed = how == EXIT_UNTIMED;
	if (walk->visitor->end)
		walk->visitor->end(walk->visitor, call);
}

static void leave_call(struct call_walk *walk, struct walked_thread *thread,
		       const struct event *exit)
{
	thread->in_call = false;
	thread->call.end_ns = exit->time_ns;
	thread->call.duration_ns += exit->duration_ns;
	if (thread->follower)
		walk->visitor->unfollow(TAKE(thread->follower));
	if (exit->how == EXIT_SWITCHED)
		suspend(walk, &thread->call, exit->earlier_ns + exit->duration_ns);
	else
		end_call(walk, &thread->call, exit->how);
}

static void walk_event(struct call_walk *walk, const struct event *event)
{
	struct walked_thread *thread = &walk->threads[event->thread];

	if (thread->follower)
		walk->visitor->take(thread->follower, event);
	if (event->type == EVENT_SCHED)
		thread->state = event->sched->state;
	else if (event->type == EVENT_ENTER && !thread->in_call && walk->chosen[event->function])
		enter_call(walk, thread, event);
	else if (event->type == EVENT_EXIT && thread->in_call && event->depth == thread->depth)
		leave_call(walk, thread, event);
	else if (event->type == EVENT_ENTER && walk->chosen[event->function])
		walk->visitor->nested_calls += !event->resumed;
	if (event->in_kernel && event->type <= EVENT_EXIT)
		thread->kernel_depth += event->type == EVENT_ENTER ? 1 : -1;
}

void walk_calls(struct trace *trace, const struct selection *selection, const bool *chosen,
		struct call_visitor *visitor, const char *progress_label)
{
	struct selection nesting = *selection;

	nesting.nest_in_syscalls = true;

	AUTO_DESTROY(event_stream)
	struct event_stream *stream =
		selection_stream_create(trace, &nesting, ORDER_BY_TIME, progress_label);
	AUTO_FREE struct walked_thread *threads =
		xcalloc(trace->threads.count + 1, sizeof(*threads));
	struct call_walk walk = { .chosen = chosen, .visitor = visitor, .threads = threads };
	const struct event *events;

	for (size_t count; !visitor->satisfied && (count = stream->next(stream, &events));)
		for (size_t i = 0; i < count; i++)
			walk_event(&walk, &events[i]);
	// Calls are left open if the selection's watcher has given up.
	for (size_t i = 0; i < trace->threads.count; i++)
		if (threads[i].follower)
			visitor->unfollow(threads[i].follower);
	VECTOR_FOR_EACH(kept, &walk.suspended)
		if (kept->waiting)
			end_call(&walk, &kept->call, EXIT_UNFINISHED);
	VECTOR_DEINIT(&walk.suspended);
	map_deinit(&walk.place_of_key);
}
