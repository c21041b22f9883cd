#include "sources/functions/hold.h"

#include <errno.h>
#include <time.h>

#include "base/numbers.h"
#include "base/units.h"
#include "sources/functions/ring_reader.h"
#include "sources/functions/threads.h"

// About three seconds in all.
enum {
	ATTEMPTS_MAX = 80
};

static struct error *passing(struct error *error)
{
	error->errnum = EAGAIN;
	return error;
}

static bool awaits_exec(const struct function_source *source, pid_t pid)
{
	const struct map *seized = &source->seized;

	MAP_FOR_EACH(entry, seized)
		if (!source->stopped && task_exists(pid, (pid_t)entry->key))
			return true;
	return false;
}

// A scheduler of coroutines may preempt one from a signal handler, whose frame then waits on it.
static bool may_switch_in_handlers(const struct hold *hold)
{
	CLEANUP(task_status_deinit) struct task_status status = { 0 };

	VECTOR_FOR_EACH(module, &hold->source->modules.list)
		if ((*module)->plan->swaps_contexts && (*module)->plan->functions.count)
			return task_status_init(&status, hold->memory.tid) && status.caught_signals;
	return false;
}

static struct error *look_inside(struct hold *hold)
{
	pid_t tid = hold->pause.threads.items[0].tid;

	TRY(process_memory_init(&hold->memory, tid));
	TRY(mappings_init(&hold->mappings, tid));
	const struct mapping *vdso = mappings_vdso(&hold->mappings);

	VECTOR_FOR_EACH(thread, &hold->pause.threads)
		if (vdso && remote_calls_hold(vdso, thread->registers.rip))
			return passing(error_remedy(
				error_new("it has not run since a recorder was killed"),
				"let it run for a moment"));
	TRY(thread_stacks_init(&hold->stacks, &hold->pause, &hold->memory, &hold->mappings));
	hold->may_lack_handlers =
		may_switch_in_handlers(hold) &&
		!thread_stacks_search_everywhere(&hold->stacks, &hold->memory, &hold->mappings);
	return NULL;
}

struct error *hold_init(struct hold *hold, struct function_source *source, pid_t pid)
{
	*hold = (struct hold){ source, pid, .memory = NO_PROCESS_MEMORY };
	if (awaits_exec(source, pid))
		return passing(error_new("it is executing another program"));
	hold->start_ns = trace_clock_peek_ns(source->clock);
	struct error *error = pause_init(&hold->pause, pid);

	if (error)
		ledger_add_pause(source->ledger,
				 (struct process_pause){ pid, hold->start_ns,
							 trace_clock_peek_ns(source->clock) });
	else
		hold->start_ns = hold->pause.start_ns - source->clock->start_monotonic_ns;
	return error ?: look_inside(hold);
}

// A thread that was asleep has lost no time.
static void add_stalls(const struct hold *hold)
{
	VECTOR_FOR_EACH(paused, &hold->threads) {
		struct traced_thread *thread = thread_find(hold->source, paused->tid);

		if (thread && thread->tracker.frames.count > 1 && !paused_thread_in_syscall(paused))
			call_tracker_stall(&thread->tracker, hold->start_ns, hold->end_ns);
	}
}

void hold_release(struct hold *hold)
{
	struct function_source *source = hold->source;

	if (!hold->pause.has_begun)
		return;
	VECTOR_FOR_EACH(thread, &hold->pause.threads)
		VECTOR_PUSH(&hold->threads, *thread);
	hold->end_ns = trace_clock_update(source->clock);
	uint64_t released_ns = pause_end(&hold->pause) - source->clock->start_monotonic_ns;

	source->longest_pause_ns = larger(source->longest_pause_ns, released_ns - hold->start_ns);
	ledger_add_pause(source->ledger,
			 (struct process_pause){ hold->pid, hold->start_ns, released_ns });
	if (source->stopped)
		return;
	read_rings(source);
	add_stalls(hold);
}

void hold_deinit(struct hold *hold)
{
	hold_release(hold);
	VECTOR_DEINIT(&hold->threads);
	thread_stacks_deinit(&hold->stacks);
	mappings_deinit(&hold->mappings);
	process_memory_deinit(&hold->memory);
}

// One in a system call may have a temporary signal mask, which ours would end.
struct paused_thread *hold_worker(const struct hold *hold)
{
	VECTOR_FOR_EACH(thread, &hold->pause.threads)
		if (!paused_thread_in_syscall(thread))
			return thread;
	return hold->pause.threads.items;
}

bool should_retry(struct error *error, int attempt)
{
	if (!error || error->errnum != EAGAIN || attempt >= ATTEMPTS_MAX)
		return false;
	error_free(error);
	nanosleep(&(struct timespec){ .tv_nsec = (attempt + 1) * (long)NS_PER_MS }, NULL);
	return true;
}
