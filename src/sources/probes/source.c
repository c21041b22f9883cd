#include "sources/probes/source.h"

#include "base/memory.h"
#include "base/units.h"
#include "sources/probes/call_stack.h"
#include "sources/probes/links.h"

#define MISSES_INTERVAL_NS NS_PER_S

enum {
	CPUS_MAX = 8192
};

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
	struct map stacks;               // by the trace's thread
	struct map interrupt_threads;    // by CPU and context
	struct probe_stack *recent;
	uint64_t misses, next_misses_ns;
	bool is_disabled, has_begun;
};

#define FOR_EACH_STACK(stack, source)                                                              \
	for (size_t slot = 0; slot < (source)->stacks.capacity; slot++)                            \
		for (struct probe_stack * (stack) =                                                \
			     (source)->stacks.entries[slot].used                                   \
				     ? stack_in(&(source)->stacks.entries[slot].value)             \
				     : NULL;                                                       \
		     (stack); (stack) = NULL)

static struct probe_stack *stack_in(const uint64_t *entry)
{
	return entry ? (struct probe_stack *)(uintptr_t)*entry : NULL;
}

static struct probe_stack *find_stack(struct probe_source *source, uint32_t thread)
{
	if (!source->recent || source->recent->thread != thread)
		source->recent = stack_in(map_find(&source->stacks, thread));
	return source->recent;
}

static struct probe_stack *get_stack(struct probe_source *source, uint32_t thread)
{
	if (!find_stack(source, thread)) {
		source->recent = NEW(struct probe_stack);
		*source->recent = (struct probe_stack){ &source->writing, thread };
		*map_insert(&source->stacks, thread) = (uintptr_t)source->recent;
	}
	return source->recent;
}

static uint32_t interrupt_thread(struct probe_source *source, const struct probe_record *record)
{
	uint64_t *thread = map_insert(&source->interrupt_threads,
				      (uint64_t)record->cpu * PROBE_CONTEXTS + record->context);
	char name[TASK_NAME_SIZE];

	if (!*thread) {
		snprintf(name, sizeof(name), "%s/%u",
			 record->context == CONTEXT_SOFTIRQ ? "softirq" : "irq", record->cpu);
		*thread = 1 + (uint64_t)ledger_add_pseudo_thread(source->writing.ledger, name);
	}
	return (uint32_t)(*thread - 1);
}

// A user's program can write anything to the ring.
static void take_hit(struct task_watcher *watcher, struct kernel_tasks *tasks,
		     const struct kernel_record *header, size_t size)
{
	struct probe_source *source = (struct probe_source *)watcher;
	const struct probe_record *record = (const struct probe_record *)header;

	if (size < sizeof(*record) || record->probe >= source->choice->probes.count ||
	    record->context >= PROBE_CONTEXTS ||
	    (record->context != CONTEXT_THREAD && record->cpu >= CPUS_MAX))
		return;
	uint32_t thread = record->context == CONTEXT_THREAD
				  ? kernel_tasks_sender(tasks, header)->thread
				  : interrupt_thread(source, record);

	if (source->writing.is_on[record->probe])
		probe_stack_take(get_stack(source, thread), record, size,
				 ledger_time(source->writing.ledger, header->time_ns));
}

static void take_news(struct task_watcher *watcher, uint32_t thread, enum task_news news,
		      uint64_t time_ns)
{
	struct probe_source *source = (struct probe_source *)watcher;
	struct probe_stack *stack = find_stack(source, thread);

	if (!stack)
		return;
	if (news == NEWS_CALL_ENDED || news == NEWS_EXECUTED)
		stack->has_left_kernel = news == NEWS_CALL_ENDED;
	else if (news == NEWS_RECORDS_LOST)
		probe_stack_abandon(stack, 0);
	if (news != NEWS_ENDED && news != NEWS_REPLACED)
		return;
	probe_stack_finish(stack, time_ns, news == NEWS_ENDED);
	map_remove(&source->stacks, thread);
	probe_stack_deinit(stack);
	free(TAKE(source->recent));
}

struct error *probe_source_create(struct probe_choice *choice, struct kernel_source *kernel,
				  struct ledger *ledger, struct probe_source **source)
{
	AUTO_DESTROY(probe_source) struct probe_source *made = NEW(struct probe_source);

	*made = (struct probe_source){
		.watcher = { take_hit, take_news },
		.kernel = kernel,
		.choice = choice,
		.writing = { ledger, .is_on = xcalloc(choice->probes.count, sizeof(bool)) },
		.switches = xcalloc(choice->probes.count, sizeof(*made->switches)),
	};
	TRY(probe_programs_init(&made->programs, kernel_source_programs(kernel), choice));
	TRY(link_set_init(&made->links, &made->programs, choice));
	*source = TAKE(made);
	return NULL;
}

void probe_source_destroy(struct probe_source *source)
{
	kernel_source_watch(source->kernel, NULL);
	FOR_EACH_STACK(stack, source)
	{
		probe_stack_deinit(stack);
		free(stack);
	}
	map_deinit(&source->stacks);
	map_deinit(&source->interrupt_threads);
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

// What the probes sent until now is taken before they count as off. Returns that time.
static uint64_t turn_off(struct probe_source *source)
{
	for (size_t i = 0; i < source->choice->probes.count; i++)
		source->programs.settings[i].is_on &= should_be_on(source, i);
	uint64_t time_ns = trace_clock_peek_ns(source->writing.ledger->clock);

	kernel_source_catch_up(source->kernel);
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
	kernel_source_watch(source->kernel, &source->watcher);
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

void probe_source_poll(struct probe_source *source)
{
	if (source->writing.ledger->clock->now.ns >= source->next_misses_ns)
		count_misses(source);
}

static uint64_t switch_matching(struct probe_source *source, const struct pattern *pattern, bool on)
{
	const struct kernel_symbols *symbols = source->choice->symbols;
	struct ledger *ledger = source->writing.ledger;
	uint64_t matched = 0;

	for (uint32_t i = 0; i < source->choice->probes.count; i++) {
		const struct kernel_probe *probe = &source->choice->probes.items[i];
		struct probe_switches *switches = &source->switches[i];

		if (!probe->mechanisms ||
		    !pattern_matches_function(pattern, probe->name,
					      probe->offset ? NULL : probe->symbol->name) ||
		    !pattern_matches_module(pattern,
					    symbols->modules.items[probe->symbol->module].name))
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
	AUTO_FREE bool *wanted = xcalloc(source->choice->probes.count, sizeof(*wanted));
	bool disables_all = !pattern && !on && !source->is_disabled;

	if (pattern)
		*matched += switch_matching(source, pattern, on);
	else
		source->is_disabled = !on;
	uint64_t time_ns = turn_off(source);

	FOR_EACH_STACK(stack, source)
	probe_stack_cut(stack, time_ns);
	if (disables_all)
		kernel_source_add_gaps(source->kernel, time_ns,
				       "kernel functions were disabled by weft ctl");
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

bool probe_source_took_values(const struct probe_source *source, size_t index)
{
	return source->choice->values_matched.items[index];
}

void probe_source_stop(struct probe_source *source)
{
	if (!source->has_begun)
		return;
	for (size_t i = 0; i < source->choice->probes.count; i++)
		source->programs.settings[i].is_on = false;
	uint64_t time_ns = trace_clock_peek_ns(source->writing.ledger->clock);

	kernel_source_catch_up(source->kernel);
	kernel_source_watch(source->kernel, NULL);
	count_misses(source);
	FOR_EACH_STACK(stack, source)
	probe_stack_finish(stack, time_ns, false);
}
