#include "sources/functions/on_and_off.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "sources/functions/budget.h"
#include "sources/functions/catch_up.h"
#include "sources/functions/ring_reader.h"
#include "sources/functions/switching.h"

#define RETRY_STEP_NS (5 * NS_PER_MS)

// The trace follows at once, whether or not the code can be changed.
static struct error *apply_switches(struct function_source *source)
{
	heap_watch_follow_switches(&source->heap, &source->modules);
	VECTOR_FOR_EACH(thread, &source->threads)
		call_tracker_cut(&(*thread)->tracker, source->clock->now.ns);
	source->switch_attempts = 0;
	source->next_switch_ns = 0;
	return switch_all_processes(source);
}

void tend_switches(struct function_source *source)
{
	uint64_t now = source->clock->now.ns;
	struct error *error = NULL;

	// A new file's allocators may have been disabled in advance.
	heap_watch_follow_switches(&source->heap, &source->modules);
	if (source->budget && budget_enforce(source->budget, source)) {
		error = apply_switches(source);
	} else if ((source->wants_switching || source->wants_catching_up) &&
		   now >= source->next_switch_ns) {
		source->next_switch_ns =
			now + smaller(++source->switch_attempts * RETRY_STEP_NS, NS_PER_S);
		if (source->wants_catching_up)
			error = catch_up_with_libraries(source);
		if (source->wants_switching)
			error = error_first(error, switch_all_processes(source));
	} else if (now >= source->next_switch_ns) {
		source->switch_attempts = 0;
	}
	if (error && !source->remarked_switching) {
		AUTO_FREE char *remark =
			xasprintf("functions could not be switched in %s", error->message);

		trace_writer_add_remark(source->writer, remark);
		notice("%s", remark);
		source->remarked_switching = true;
	}
	error_free(error);
}

static struct switch_outcome switch_whole(struct function_source *source, bool on)
{
	static const char reason[] = "functions were disabled by weft ctl";
	struct site_numbers *sites = &source->modules.sites;
	uint64_t functions = function_source_status(source).enabled;

	if (on != sites->all_off)
		return (struct switch_outcome){ functions };
	site_numbers_switch_all(sites, on);
	ledger_note_switch(source->ledger, reason, on, source->clock->now.ns);
	VECTOR_FOR_EACH(entry, &source->threads) {
		struct traced_thread *thread = *entry;

		if (on || thread->dead || thread->zombie)
			continue;
		call_tracker_close_all(&thread->tracker, source->clock->now.ns);
		ledger_add_gap(source->ledger, thread->trace_thread, source->clock->now.ns,
			       LOST_UNKNOWN, reason);
	}
	VECTOR_FOR_EACH(thread, &source->threads)
		if (!on)
			side_stacks_deinit(&(*thread)->process->sides);
	return (struct switch_outcome){ functions, functions };
}

struct error *function_source_switch(struct function_source *source, const struct pattern *pattern,
				     bool on, struct switch_outcome *outcome)
{
	read_round(source);
	*outcome =
		pattern ? modules_switch(&source->modules, pattern, on) : switch_whole(source, on);
	source->longest_pause_ns = 0;
	source->wants_calls_in_progress |= on;
	// Even with no change, since an earlier attempt may have failed.
	struct error *error = outcome->matched || !pattern ? apply_switches(source) : NULL;

	outcome->longest_pause_ns = source->longest_pause_ns;
	return error;
}

struct function_status function_source_status(const struct function_source *source)
{
	const struct site_numbers *sites = &source->modules.sites;
	struct function_status status = { .processes = source->processes_by_pid.count,
					  .threads = source->threads.count,
					  .calls = source->totals.calls,
					  .is_enabled = !sites->all_off };

	VECTOR_FOR_EACH(thread, &source->threads)
		status.calls += (*thread)->tracker.calls;
	for (const struct site_state *state = sites->states; state < sites->states + sites->count;
	     state++) {
		status.enabled += state->position == SWITCH_ON && !state->is_skipped;
		status.disabled += state->position == SWITCH_DISABLED;
		status.dropped += state->position == SWITCH_DROPPED;
	}
	return status;
}
