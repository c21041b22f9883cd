#include "sources/probes/source.h"

#include "base/memory.h"
#include "base/units.h"
#include "sources/probes/hit_reader.h"
#include "sources/probes/links.h"

#define MISSES_INTERVAL_NS NS_PER_S

struct probe_switches {
	bool is_disabled, is_partial;
};

struct probe_source {
	struct task_watcher watcher;
	struct kernel_source *kernel;
	struct probe_choice *choice;
	struct probe_programs programs;
	struct link_set links;
	struct probe_writing writing;
	struct probe_switches *switches; // for each probe
	struct hit_reader reader;
	uint64_t misses, next_misses_ns;
	bool is_disabled, has_begun;
};

static void catch_up(struct task_watcher *watcher, uint64_t kernel_ns, bool must_finish)
{
	hit_reader_read(&((struct probe_source *)watcher)->reader, kernel_ns, must_finish);
}

static void take_news(struct task_watcher *watcher, uint32_t thread, enum task_news news,
		      uint64_t time_ns)
{
	struct hit_reader *reader = &((struct probe_source *)watcher)->reader;
	struct probe_stack *stack = hit_reader_stack(reader, thread);

	if (!stack)
		return;
	if (news == NEWS_CALL_ENDED || news == NEWS_EXECUTED) {
		stack->left_kernel_ns = news == NEWS_CALL_ENDED ? time_ns : 0;
		return;
	}
	probe_stack_finish(stack, time_ns, news == NEWS_ENDED);
	hit_reader_forget(reader, stack);
}

struct error *probe_source_create(struct probe_choice *choice, struct kernel_source *kernel,
				  struct ledger *ledger, bool (*is_cancelled)(void),
				  struct probe_source **source)
{
	AUTO_DESTROY(probe_source) struct probe_source *made = NEW(struct probe_source);

	*made = (struct probe_source){
		.watcher = { catch_up, take_news },
		.kernel = kernel,
		.choice = choice,
		.writing = { ledger, .is_on = xcalloc(choice->probes.count, sizeof(bool)) },
		.switches = xcalloc(choice->probes.count, sizeof(*made->switches)),
	};
	TRY(probe_programs_init(&made->programs, kernel_source_programs(kernel), choice));
	made->reader = (struct hit_reader){ made->programs.ring, &made->writing,
					    kernel_source_tasks(kernel) };
	TRY(link_set_init(&made->links, &made->programs, choice, is_cancelled));
	*source = TAKE(made);
	return NULL;
}

void probe_source_destroy(struct probe_source *source)
{
	kernel_source_tasks(source->kernel)->watcher = NULL;
	hit_reader_deinit(&source->reader);
	link_set_deinit(&source->links);
	probe_programs_deinit(&source->programs);
	probe_catalog_deinit(&source->writing.catalog);
	buffer_deinit(&source->writing.values);
	free(source->writing.is_on);
	free(source->switches);
	probe_choice_destroy(source->choice);
	free(source);
}

static bool should_be_on(const struct probe_source *source, size_t probe)
{
	return source->choice->probes.items[probe].mechanisms && !source->is_disabled &&
	       !source->switches[probe].is_disabled;
}

static void turn_on(struct probe_source *source)
{
	for (size_t i = 0; i < source->choice->probes.count; i++)
		source->programs.settings[i].is_on = source->writing.is_on[i] =
			should_be_on(source, i);
}

static uint64_t read_until_now(struct probe_source *source)
{
	const struct trace_clock *clock = source->writing.ledger->clock;
	uint64_t time_ns = trace_clock_peek_ns(clock);

	kernel_source_catch_up(source->kernel);
	hit_reader_read(&source->reader, clock->start_kernel_ns + time_ns, true);
	return time_ns;
}

// What the probes sent until now is taken before they count as off. Returns that time.
static uint64_t turn_off(struct probe_source *source)
{
	for (size_t i = 0; i < source->choice->probes.count; i++)
		source->programs.settings[i].is_on &= should_be_on(source, i);
	uint64_t time_ns = read_until_now(source);

	for (size_t i = 0; i < source->choice->probes.count; i++)
		source->writing.is_on[i] &= should_be_on(source, i);
	return time_ns;
}

void probe_source_begin(struct probe_source *source)
{
	probe_catalog_init(&source->writing.catalog, source->writing.ledger->writer,
			   source->choice);
	source->misses = link_set_recursion_misses(&source->links);
	source->has_begun = true;
	source->reader.tasks->watcher = &source->watcher;
	source->programs.ring->is_open = true;
	turn_on(source);
}

static void count_misses(struct probe_source *source)
{
	struct ledger *ledger = source->writing.ledger;
	uint64_t misses = link_set_recursion_misses(&source->links);

	source->next_misses_ns = ledger->clock->now.ns + MISSES_INTERVAL_NS;
	if (misses > source->misses && ledger->threads.count)
		ledger_add_gap(ledger, 0, ledger->clock->now.ns, misses - source->misses,
			       "the kernel skipped probes that were hit inside another BPF "
			       "program, in any process");
	source->misses = misses;
}

void probe_source_poll(struct probe_source *source, uint64_t settled_ns)
{
	hit_reader_read(&source->reader,
			source->writing.ledger->clock->start_kernel_ns + settled_ns, false);
	if (source->writing.ledger->clock->now.ns >= source->next_misses_ns)
		count_misses(source);
}

static uint64_t switch_matching(struct probe_source *source, const struct pattern *pattern, bool on)
{
	struct ledger *ledger = source->writing.ledger;
	uint64_t matched = 0;

	for (uint32_t i = 0; i < source->choice->probes.count; i++) {
		const struct kernel_probe *probe = &source->choice->probes.items[i];
		struct probe_switches *switches = &source->switches[i];

		if (!probe_matches(source->choice, probe, pattern))
			continue;
		matched++;
		switches->is_disabled = !on;
		if (!on && !switches->is_partial)
			trace_writer_mark_partial(
				ledger->writer, probe_catalog_function(&source->writing.catalog, i),
				ledger->clock->now.ns, "disabled by weft ctl");
		switches->is_partial |= !on;
	}
	return matched;
}

struct error *probe_source_switch(struct probe_source *source, const struct pattern *pattern,
				  bool on, uint64_t *matched)
{
	static const char reason[] = "kernel functions were disabled by weft ctl";
	AUTO_FREE bool *wanted = xcalloc(source->choice->probes.count, sizeof(*wanted));
	bool disables_all = !pattern && !on && !source->is_disabled;

	if (pattern)
		*matched += switch_matching(source, pattern, on);
	else
		source->is_disabled = !on;
	uint64_t time_ns = turn_off(source);

	VECTOR_FOR_EACH(stack, &source->reader.stacks)
		probe_stack_cut(*stack, time_ns);
	if (disables_all)
		kernel_tasks_add_gaps(source->reader.tasks, time_ns, reason);
	ledger_note_switch(source->writing.ledger, reason, !source->is_disabled, time_ns);
	for (size_t i = 0; i < source->choice->probes.count; i++)
		wanted[i] = should_be_on(source, i);
	struct error *error = link_set_update(&source->links, wanted);

	turn_on(source);
	return error;
}

struct probe_status probe_source_status(const struct probe_source *source)
{
	struct probe_status status = { !source->is_disabled, source->writing.calls };

	memcpy(status.functions, source->writing.catalog.counts, sizeof(status.functions));
	return status;
}

const struct probe_choice *probe_source_choice(const struct probe_source *source)
{
	return source->choice;
}

void probe_source_add_trigger(struct probe_source *source, const struct pattern *pattern,
			      uint64_t duration_ns)
{
	VECTOR_FOR_EACH(probe, &source->choice->probes) {
		if (!probe_matches(source->choice, probe, pattern) ||
		    (probe->has_trigger && probe->trigger_ns < duration_ns))
			continue;
		probe->has_trigger = true;
		probe->trigger_ns = duration_ns;
	}
}

void probe_source_stop(struct probe_source *source)
{
	if (!source->has_begun)
		return;
	for (size_t i = 0; i < source->choice->probes.count; i++)
		source->programs.settings[i].is_on = false;
	source->programs.ring->is_open = false;
	uint64_t time_ns = read_until_now(source);

	source->reader.tasks->watcher = NULL;
	hit_reader_report_losses(&source->reader, time_ns);
	count_misses(source);
	VECTOR_FOR_EACH(stack, &source->reader.stacks)
		probe_stack_finish(*stack, time_ns, false);
}
