#include "sources/functions/source.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "process/tracee.h"
#include "sources/functions/attach.h"
#include "sources/functions/budget.h"
#include "sources/functions/follow.h"
#include "sources/functions/on_and_off.h"
#include "sources/functions/ring_reader.h"
#include "sources/functions/rings.h"
#include "sources/functions/threads.h"

#define SWEEP_INTERVAL_NS (20 * NS_PER_MS)
// While events flow the recorder polls, so that the program need not spend a system call waking it.
#define POLL_INTERVAL_NS (300 * NS_PER_US)
#define POLL_AFTER_BUSY_NS (3 * NS_PER_MS)
// How long a program that must not wait gives the recorder to take up a request.
#define PATIENCE_NS (200 * NS_PER_MS)

static uint64_t patience_ticks(struct trace_clock clock)
{
	trace_clock_update(&clock);
	return (PATIENCE_NS << CLOCK_SCALE_SHIFT) / larger(clock.scale, 1);
}

struct function_source *function_source_create(const struct function_options *options,
					       struct ledger *ledger, module_list *foreseen)
{
	struct function_source *source = NEW(struct function_source);

	source->ledger = ledger;
	source->writer = ledger->writer;
	source->clock = ledger->clock;
	source->injection_options =
		(struct injection_options){ ledger->clock->tsc, options->wait_when_full,
					    options->suspends_seccomp,
					    patience_ticks(*ledger->clock) };
	source->choice = options->choice;
	source->choice.takes_allocators = options->allocations.take != NULL;
	source->heap.listener = options->allocations;
	source->modules = (struct modules){ ledger->writer, ledger->clock, &source->choice,
					    .foreseen = *foreseen, .own_code = options->own_code };
	*foreseen = (module_list){ 0 };
	if (options->budget > 0)
		source->budget =
			budget_create(options->budget, &source->modules.sites, source->clock);
	return source;
}

static void image_destroy(struct function_source *source, struct image *image)
{
	image_report_losses(source, image);
	while (image->rings.count) {
		struct ring *ring = *VECTOR_LAST(&image->rings);
		struct traced_thread *thread = ring->thread;

		if (thread) {
			process_confirm_unfollowed(source, thread);
			thread_leave_image(source, thread, thread_end_ns(thread));
		} else {
			ring_release(ring);
		}
	}
	VECTOR_DEINIT(&image->rings);
	injection_deinit(&image->injection);
	free(image);
}

static bool any_wants_rings(const struct function_source *source)
{
	bool wanted = false;

	VECTOR_FOR_EACH(image, &source->images) {
		uint32_t *wants = &image_pool(*image)->control.wants_rings;

		wanted |= SHARED_LOAD(*wants) && SHARED_SWAP(*wants, 0);
	}
	return wanted;
}

static bool any_pool_in_mode(const struct function_source *source, enum pool_mode mode)
{
	VECTOR_FOR_EACH(image, &source->images)
		if (SHARED_LOAD(image_pool(*image)->control.modes) & mode)
			return true;
	return false;
}

static void remark_on_clock(struct function_source *source)
{
	if (source->remarked_coarse || !any_pool_in_mode(source, POOL_COARSE))
		return;
	source->remarked_coarse = true;
	trace_writer_add_remark(source->writer,
				"a process forbade itself the clock, so its times "
				"from then on are good only to about a millisecond");
}

static void begin_sweep(struct function_source *source, bool thorough)
{
	threads_check(source, thorough);
	VECTOR_FOR_EACH(image, &source->images)
		(*image)->unused = !shared_pool_in_use(&(*image)->injection.pool);
}

// The death of a process's memory says nothing of how it ended, so an image waits for its threads.
static bool can_destroy(const struct image *image)
{
	VECTOR_FOR_EACH(ring, &image->rings) {
		const struct traced_thread *thread = (*ring)->thread;

		if (thread && thread->process->executable_inode && !thread->process->unfollowed)
			return false;
	}
	return image->unused;
}

static void end_sweep(struct function_source *source, bool wanted)
{
	size_t kept = 0;

	threads_bury(source);
	remark_on_clock(source);
	VECTOR_FOR_EACH(entry, &source->images) {
		struct image *image = *entry;

		if (source->stopped || can_destroy(image)) {
			image_destroy(source, image);
			continue;
		}
		image_report_losses(source, image);
		image_repair(image);
		SHARED_STORE(image_pool(image)->control.sweeps, ++image->sweeps);
		if (wanted)
			futex_wake_all(&image_pool(image)->control.sweeps);
		source->images.items[kept++] = image;
	}
	// The doorbells of destroyed images are no longer mapped.
	source->behind |= kept != source->images.count;
	source->images.count = kept;
	source->next_sweep_ns = source->clock->now.ns + SWEEP_INTERVAL_NS;
}

void function_source_poll(struct function_source *source, doorbell_list *doorbells)
{
	VECTOR_FOR_EACH(image, &source->images)
		doorbells_watch(doorbells, &image_pool(*image)->control.doorbell);

	bool wanted = any_wants_rings(source);
	bool sweep = wanted || source->clock->now.ns >= source->next_sweep_ns;

	// The dead are found before the round, so that it reads their last events.
	if (sweep)
		begin_sweep(source, wanted);
	read_round(source);
	if (sweep)
		end_sweep(source, wanted);
	if (source->stopped)
		return;
	tend_switches(source);
	if (advice_is_due(&source->advice, &source->modules))
		advise(&source->advice, &source->modules, function_source_status(source).calls);
}

void function_source_decline_requests(struct function_source *source, bool declines)
{
	source->declines_requests = declines;
	VECTOR_FOR_EACH(image, &source->images)
		SHARED_STORE(image_pool(*image)->control.is_held_up, declines);
}

static void set_asleep(const struct function_source *source, uint32_t asleep)
{
	VECTOR_FOR_EACH(image, &source->images)
		SHARED_STORE(image_pool(*image)->control.asleep, asleep);
}

void function_source_sleep(struct function_source *source, const doorbell_list *doorbells,
			   uint64_t most_ns)
{
	if (source->behind || doorbells->count != source->images.count + 1)
		return;
	// A quiet probe cannot wake us.
	if (source->clock->now.ns < source->busy_ns + POLL_AFTER_BUSY_NS ||
	    any_pool_in_mode(source, POOL_QUIET | POOL_COARSE)) {
		doorbells_sleep(doorbells, POLL_INTERVAL_NS);
		return;
	}
	set_asleep(source, 1);
	doorbells_sleep(doorbells, source->modules.sites.all_off && !source->wants_switching
					   ? most_ns
					   : smaller(most_ns, SWEEP_INTERVAL_NS));
	set_asleep(source, 0);
}

void function_source_excuse_pattern(struct function_source *source, size_t index)
{
	map_insert(&source->modules.excused_patterns,
		   source->modules.choice->included.count + index);
}

struct error *function_source_follow(struct function_source *source, pid_t pid, const char *path)
{
	struct traced_thread *thread = thread_get(source, pid, pid, 0, source->clock->now.ns);

	source->injection_options.may_suspend_seccomp = true;
	TRY(error_context(follow_exec(source, thread, AT_FDCWD, path), "cannot trace %s", path));
	source->started = thread->process->unfollowed;
	return NULL;
}

struct error *function_source_check_attachable(const struct function_options *options, pid_t pid)
{
	return check_attachable(pid, options->suspends_seccomp);
}

struct error *function_source_attach(struct function_source *source, pid_t pid)
{
	module_list *foreseen = &source->modules.foreseen;

	// Otherwise they would be planned again while the process is paused.
	if (foreseen->count &&
	    foreseen->items[0]->took_allocators != source->choice.takes_allocators) {
		module_list_deinit(foreseen);
		foresee_process(foreseen, pid, &source->choice);
	}
	TRY(attach_to_process(source, pid));
	source->started = true;
	notice("attached to process %d, which was paused for %.3f ms", pid,
	       (double)source->longest_pause_ns / NS_PER_MS);
	advise_on_patterns(&source->advice, &source->modules);
	return NULL;
}

static struct error *child_stopped(struct function_source *source, pid_t tid, int status)
{
	const uint64_t *seizure = map_find(&source->seized, (uint64_t)tid);
	bool executed = tracee_stopped_at_exec(status);

	if (!executed && !source->stopped && seizure && *seizure == SEIZED_FOR_EXEC) {
		tracee_resume(tid, status);
		return NULL;
	}
	map_remove(&source->seized, (uint64_t)tid);
	if (executed && !source->stopped) {
		map_remove(&source->seized, (uint64_t)tracee_former_tid(tid));
		read_round(source);
		TRY(enter_program(source, tid));
		source->started = true;
	}
	tracee_detach(tid, status);
	return NULL;
}

static void child_ended(struct function_source *source, pid_t pid, int status)
{
	map_remove(&source->seized, (uint64_t)pid);
	if (source->stopped)
		return;
	read_round(source);

	struct traced_thread *leader = thread_find(source, pid);

	if (leader && leader->process->pid == pid)
		process_note_status(source, leader, status);
}

struct error *function_source_child_changed(struct function_source *source, pid_t pid, int status)
{
	if (WIFSTOPPED(status))
		return child_stopped(source, pid, status);
	child_ended(source, pid, status);
	return NULL;
}

bool function_source_started(const struct function_source *source)
{
	return source->started;
}

void function_source_stop(struct function_source *source)
{
	if (source->stopped)
		return;
	source->stopped = true;
	threads_check(source, true);
	read_round(source);
	VECTOR_FOR_EACH(thread, &source->threads) {
		if (!(*thread)->dead)
			(*thread)->alive_ns = source->clock->now.ns;
		(*thread)->dead = true;
	}
	// A live thread must not find its ring gone while it believes that we still read.
	VECTOR_FOR_EACH(image, &source->images)
		SHARED_STORE(image_pool(*image)->control.recorder, 0);

	const struct trace_clock at_end = *source->clock;

	detach_from_all(source);
	*source->clock = at_end;
	end_sweep(source, false);
	heap_watch_finish(&source->heap, source->writer);
	modules_write_lines(&source->modules);
}

struct function_totals function_source_take_totals(struct function_source *source)
{
	struct function_totals totals = source->totals;

	source->totals = (struct function_totals){ 0 };
	for (int kind = 0; kind < TRACING_KINDS; kind++)
		totals.functions[kind] = source->modules.functions[kind];
	totals.dropped = function_source_status(source).dropped;
	totals.all_excluded = modules_all_excluded(&source->modules);
	for (size_t i = 0; i < source->modules.choice->included.count; i++)
		totals.has_unmatched |= !modules_matched_pattern(&source->modules, i);
	advice_take_rest(&source->advice, &source->modules, totals.calls, &totals.notices);
	VECTOR_FOR_EACH(module, &source->modules.list)
		VECTOR_FOR_EACH(text, &(*module)->values.notices)
			VECTOR_PUSH(&totals.notices, xstrdup(*text));
	return totals;
}

void function_totals_deinit(struct function_totals *totals)
{
	VECTOR_FOR_EACH(text, &totals->notices)
		free(*text);
	VECTOR_DEINIT(&totals->notices);
}

void function_source_destroy(struct function_source *source)
{
	function_source_stop(source);
	modules_deinit(&source->modules);
	advice_deinit(&source->advice);
	budget_cleanup(&source->budget);
	VECTOR_DEINIT(&source->images);
	VECTOR_DEINIT(&source->threads);
	VECTOR_DEINIT(&source->backlog);
	map_deinit(&source->threads_by_tid);
	map_deinit(&source->processes_by_pid);
	map_deinit(&source->seized);
	function_totals_deinit(&source->totals);
	free(source);
}

bool function_source_has_process(const struct function_source *source, pid_t pid)
{
	return map_find(&source->processes_by_pid, (uint64_t)pid);
}

bool function_source_has_tasks(const struct function_source *source)
{
	return source->images.count || source->seized.count;
}

void function_source_write_lines(struct function_source *source)
{
	modules_write_lines(&source->modules);
}
