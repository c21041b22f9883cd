#include "analysis/diff/call_series.h"

#include "analysis/selection.h"
#include "analysis/state_clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "syscalls/describe.h"

struct frame {
	struct call_series *series;
	struct call_series
		*owner; // of its own time: itself, or the nearest caller that stands alone
	uint64_t callees_ns;
	uint64_t foreign_ns; // of those, what is not its own time
	uint64_t runnable_ns;
	bool is_doubtful; // one of those waits has no known end
	bool is_piece;    // of its caller, which the compiler split
	bool is_clipped;  // by the window's start or a gap
};

struct series_walk {
	struct series_set *set;
	struct state_clock clock;
	uint64_t changed_ns; // when its state last did
	uint32_t thread;
	bool has_begun;
	bool is_reopening; // no call has begun or ended since the thread's first event, or a gap
	VECTOR(struct frame) stack; // above one for no call
	struct call_series nobody;
};

// An even stride would fall in step with a program's own periods.
static uint64_t scramble(uint64_t number)
{
	number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return (number ^ number >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 24;
}

static void pick_call(struct call_series *series, uint64_t own_ns, uint64_t time_ns)
{
	VECTOR_PUSH(&series->picks, (struct pick){ (float)own_ns, (float)time_ns });
	if (series->picks.count == MOST_PICKS) {
		series->picks.count /= 2;
		series->run_bits++;
		for (size_t i = 0; i < series->picks.count; i++)
			series->picks.items[i] =
				series->picks.items[2 * i + (scramble(i << series->run_bits) & 1)];
	}

	uint64_t run_start = (uint64_t)series->picks.count << series->run_bits;

	series->next_pick =
		run_start + (scramble(run_start) & ((UINT64_C(1) << series->run_bits) - 1));
}

static inline void add_timed_call(struct call_series *series, uint64_t own_ns, uint64_t time_ns)
{
	if (series->timed++ == series->next_pick)
		pick_call(series, own_ns, time_ns);
}

static void set_thread(struct series_walk *walk, const struct event *first)
{
	if (walk->has_begun && first->thread == walk->thread)
		return;
	walk->has_begun = true;
	walk->is_reopening = true;
	walk->thread = first->thread;
	walk->clock = (struct state_clock){ .now_ns = first->time_ns };
	VECTOR_RESERVE(&walk->set->by_thread, (size_t)walk->thread + 1);
}

// Books the time up to `time_ns` to the innermost call. `event` is what ends it.
static inline void pass_time(struct series_walk *walk, uint64_t time_ns, const struct event *event)
{
	uint64_t elapsed_ns = state_clock_advance(&walk->clock, time_ns);
	struct thread_load *load = &walk->set->by_thread.items[walk->thread];
	struct frame *top = VECTOR_LAST(&walk->stack);

	if (walk->clock.state == SCHED_RUNNING || !walk->set->uses_states) {
		load->running_ns += elapsed_ns;
	} else if (walk->clock.state == SCHED_RUNNABLE) {
		load->runnable_ns += elapsed_ns;
		top->runnable_ns += elapsed_ns;
	} else {
		load->blocked_ns += elapsed_ns;
		top->owner->blocked_ns += elapsed_ns;
		if (event->type != EVENT_SCHED || event->sched->waker_kind != WAKER_TIMER) {
			top->owner->dependent_ns += elapsed_ns;
			top->owner->blocked_thread = walk->thread;
		}
	}
}

static inline void enter_call(struct series_walk *walk, const struct event *event, uint32_t pair,
			      bool stands_alone, bool may_be_piece)
{
	struct call_series *series = &walk->set->by_pair.items[pair];
	const struct frame *caller = VECTOR_LAST(&walk->stack);
	struct call_series *owner = caller->owner;
	bool is_piece = may_be_piece && caller->series == series;

	owner->callees++;
	owner->has_folded_callees |= !stands_alone;
	series->calls += !event->resumed && !is_piece;
	series->open++;
	walk->is_reopening &= event->resumed;
	VECTOR_PUSH(&walk->stack,
		    (struct frame){ series, stands_alone ? series : owner, .is_piece = is_piece,
				    .is_clipped = walk->is_reopening });
}

// A wait that is too long to be the call's own was inside a callee that a filter hid.
static inline uint64_t own_time(const struct frame *frame, uint64_t duration_ns)
{
	uint64_t own_ns = duration_ns - smaller(frame->foreign_ns, duration_ns);

	return own_ns >= frame->runnable_ns ? own_ns - frame->runnable_ns : own_ns;
}

static inline void leave_call(struct series_walk *walk, const struct event *event)
{
	struct frame *frame = &walk->stack.items[--walk->stack.count], *caller = frame - 1;
	struct call_series *series = frame->series;
	uint64_t duration_ns = event->duration_ns, own_ns = own_time(frame, duration_ns);
	bool is_folded = frame->is_piece || frame->owner != series;

	walk->is_reopening &= event->how == EXIT_UNFINISHED;
	series->self_ns += duration_ns - frame->callees_ns;
	series->total_ns += --series->open ? 0 : duration_ns;
	caller->callees_ns += duration_ns;
	caller->foreign_ns += is_folded ? duration_ns - own_ns : duration_ns;
	if (frame->is_piece || event->how == EXIT_UNTIMED)
		return;
	series->own_ns += own_ns;
	if (event->in_progress)
		return;
	if (event->how != EXIT_SWITCHED)
		distribution_add(&series->durations, event->earlier_ns + duration_ns);
	if (event->how != EXIT_UNFINISHED && !frame->is_doubtful && !frame->is_clipped)
		add_timed_call(series, own_ns, event->time_ns);
}

// The kernel does not always tell when a thread gets the CPU back. That shows when the thread makes
// a call, or seems to run for no time at all.
static inline void note_running(struct series_walk *walk)
{
	if (walk->clock.state != SCHED_RUNNING && walk->set->uses_states)
		VECTOR_LAST(&walk->stack)->is_doubtful = true;
	walk->clock.state = SCHED_RUNNING;
}

static void change_state(struct series_walk *walk, const struct event *event)
{
	struct frame *top = VECTOR_LAST(&walk->stack);

	if (walk->clock.state == SCHED_RUNNING && event->time_ns == walk->changed_ns)
		top->is_doubtful |= top->runnable_ns > 0;
	if (walk->clock.state == SCHED_BLOCKED && event->sched->state == SCHED_RUNNING)
		top->owner->unseen_wake_ups++;
	walk->changed_ns = event->time_ns;
}

static void take_other(struct series_walk *walk, const struct event *event)
{
	struct frame *top = VECTOR_LAST(&walk->stack);

	if (event->type == EVENT_SCHED)
		change_state(walk, event);
	state_clock_take(&walk->clock, event);
	walk->is_reopening |= event->type == EVENT_GAP;
	top->owner->syscalls += event->type == EVENT_SYSCALL;
	if (event->type == EVENT_HIDDEN) {
		top->callees_ns += event->duration_ns;
		top->foreign_ns += event->duration_ns;
	}
}

static void walk_init(struct series_walk *walk, struct series_set *set)
{
	*walk = (struct series_walk){ set };
	VECTOR_PUSH(&walk->stack, (struct frame){ &walk->nobody, &walk->nobody });
}

static void walk_finish(struct series_walk *walk)
{
	struct series_set *set = walk->set;

	set->by_thread.count = set->by_thread.capacity;
	VECTOR_FOR_EACH(load, &set->by_thread) {
		set->load.running_ns += load->running_ns;
		set->load.runnable_ns += load->runnable_ns;
		set->load.blocked_ns += load->blocked_ns;
	}
	VECTOR_DEINIT(&walk->stack);
}

void series_of_functions(struct series_set *set, struct event_stream *stream,
			 const struct trace *trace, const struct pairing *pairing, enum side side)
{
	AUTO_FREE struct {
		uint32_t pair;
		bool stands_alone, may_be_piece;
	} *roles = xcalloc(trace->functions.count + 1, sizeof(*roles));
	struct series_walk walk;
	const struct event *events;

	for (size_t i = 0; i < trace->functions.count; i++) {
		roles[i].pair = pairing->pair_of[side][i];
		roles[i].stands_alone = pair_stands_alone(&pairing->pairs.items[roles[i].pair]);
		roles[i].may_be_piece = strstr(trace->functions.items[i].name, ".part.");
	}
	VECTOR_RESERVE(&set->by_pair, pairing->pairs.count);
	set->by_pair.count = pairing->pairs.count;
	walk_init(&walk, set);
	for (size_t count; (count = stream->next(stream, &events));) {
		set_thread(&walk, events);
		for (const struct event *event = events; event < events + count; event++) {
			pass_time(&walk, event->time_ns, event);
			if (event->type <= EVENT_EXIT && !event->in_kernel && !event->resumed &&
			    event->how != EXIT_UNFINISHED)
				note_running(&walk);
			if (event->type == EVENT_ENTER)
				enter_call(&walk, event, roles[event->function].pair,
					   roles[event->function].stands_alone,
					   roles[event->function].may_be_piece);
			else if (event->type == EVENT_EXIT)
				leave_call(&walk, event);
			else
				take_other(&walk, event);
		}
	}
	walk_finish(&walk);
}

// By name, as numbers differ between CPUs.
static uint32_t pair_of_syscall(struct pairing *pairing, struct map *known,
				const struct syscall *call)
{
	uint64_t *place = map_insert(known, (uint64_t)call->abi << 32 | call->number);

	if (!*place) {
		struct syscall_name name = syscall_name(call);
		size_t number = 0;

		while (number < pairing->pairs.count &&
		       strcmp(pairing->pairs.items[number].name, name.text) != 0)
			number++;
		if (number == pairing->pairs.count)
			VECTOR_PUSH(&pairing->pairs, (struct pair){ xstrdup(name.text) });
		*place = number + 1;
	}
	return (uint32_t)*place - 1;
}

// A system call is one event at its start. `exit` is made up to end it once time has passed it.
static void end_syscall(struct series_walk *walk, const struct event *exit,
			const struct event *next)
{
	pass_time(walk, exit->time_ns, next);
	leave_call(walk, exit);
}

void series_of_syscalls(struct series_set *set, struct event_stream *stream,
			struct pairing *pairing, enum side side)
{
	CLEANUP(map_deinit) struct map known = { 0 };
	struct series_walk walk;
	struct event exit = { .type = EVENT_EXIT };
	const struct event *events;

	walk_init(&walk, set);
	for (size_t count; (count = stream->next(stream, &events));) {
		if (walk.stack.count > 1 && events->thread != walk.thread)
			end_syscall(&walk, &exit, &exit);
		set_thread(&walk, events);
		for (const struct event *event = events; event < events + count; event++) {
			if (walk.stack.count > 1 &&
			    (event->time_ns >= exit.time_ns || event->type == EVENT_SYSCALL))
				end_syscall(&walk, &exit, event);
			pass_time(&walk, event->time_ns, event);
			if (event->type != EVENT_SYSCALL) {
				if (event->type != EVENT_HIDDEN)
					take_other(&walk, event);
				continue;
			}

			uint32_t pair = pair_of_syscall(pairing, &known, event->syscall);

			pairing->pairs.items[pair].is_in[side] = true;
			VECTOR_RESERVE(&set->by_pair, pairing->pairs.count);
			set->by_pair.count = pairing->pairs.count;
			enter_call(&walk, event, pair, true, false);
			exit.time_ns = event->time_ns + event->duration_ns;
			exit.duration_ns = event->duration_ns;
			exit.earlier_ns = event->whole_ns - event->duration_ns;
			exit.how = event->syscall->flags & SYSCALL_NO_RESULT ? EXIT_UNFINISHED
									     : event->how;
		}
	}
	if (walk.stack.count > 1)
		end_syscall(&walk, &exit, &exit);
	walk_finish(&walk);
}

void series_set_deinit(struct series_set *set)
{
	VECTOR_FOR_EACH(series, &set->by_pair) {
		distribution_deinit(&series->durations);
		VECTOR_DEINIT(&series->picks);
	}
	VECTOR_DEINIT(&set->by_pair);
	VECTOR_DEINIT(&set->by_thread);
}
