#include "cut/catalog_copy.h"

#include "analysis/state_clock.h"
#include "base/memory.h"
#include "cut/redact.h"
#include "trace/write/kernel_calls.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"

// In place of a new number, between the survey and the copying.
#define WANTED UINT32_MAX

// An entry as the cut is to have it. `texts` is in scope.
#define SHOWN(copy, redact, entry) ((copy)->redacts ? redact(&texts, entry) : *(entry))

static struct trace_writer *start_writer(const struct catalog_copy *copy, int fd)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct trace_header header = SHOWN(copy, redact_header, &copy->trace->header);

	// Or else a window with no change of state would seem not to know the states.
	if (trace_knows_states(copy->trace) && !strstr(header.sources, "sched"))
		header.sources = text_pool_keep(
			&texts, xasprintf("%s%ssched", header.sources, *header.sources ? "," : ""));
	return trace_writer_create(fd, &header);
}

static void copy_whole_lists(const struct catalog_copy *copy)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	const struct trace *trace = copy->trace;

	VECTOR_FOR_EACH(entry, &trace->modules) {
		struct trace_module module = SHOWN(copy, redact_module, entry);

		trace_writer_add_module(copy->writer, &module);
	}
	VECTOR_FOR_EACH(entry, &trace->omissions) {
		struct trace_omission omission = SHOWN(copy, redact_omission, entry);

		trace_writer_add_omission(copy->writer, &omission);
	}
	VECTOR_FOR_EACH(entry, &trace->counters) {
		struct trace_counter counter = SHOWN(copy, redact_counter, entry);

		trace_writer_add_counter(copy->writer, &counter);
	}
	VECTOR_FOR_EACH(entry, &trace->samplers) {
		struct trace_sampler sampler = SHOWN(copy, redact_sampler, entry);

		trace_writer_add_sampler(copy->writer, &sampler);
	}
	VECTOR_FOR_EACH(tally, &trace->tallies)
		trace_writer_add_tally(copy->writer, tally->name, tally->amount);
}

static uint32_t *new_numbers(size_t count)
{
	return xcalloc(count + 1, sizeof(uint32_t));
}

void catalog_copy_init(struct catalog_copy *copy, const struct trace *trace, int fd, bool redacts)
{
	*copy = (struct catalog_copy){
		.trace = trace,
		.redacts = redacts,
		.threads = new_numbers(trace->threads.count),
		.functions = new_numbers(trace->functions.count),
		.sites = new_numbers(trace->sites.count),
		.objects = new_numbers(trace->objects.count),
		.fields = new_numbers(trace->fields.count),
	};
	copy->writer = start_writer(copy, fd);
	copy_whole_lists(copy);
}

void catalog_copy_deinit(struct catalog_copy *copy)
{
	trace_writer_destroy(copy->writer);
	free(copy->threads);
	free(copy->functions);
	free(copy->sites);
	free(copy->objects);
	free(copy->fields);
	map_deinit(&copy->kernel_symbols);
}

void catalog_copy_thread(struct catalog_copy *copy, uint32_t thread)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct trace_thread entry = SHOWN(copy, redact_thread, &copy->trace->threads.items[thread]);

	copy->threads[thread] = trace_writer_add_thread(copy->writer, &entry) + 1;
}

void catalog_copy_kernel_symbol_at(struct catalog_copy *copy, uint64_t address)
{
	const struct trace_kernel_symbol *symbol = trace_find_kernel_symbol(copy->trace, address);

	if (symbol && !(*map_insert(&copy->kernel_symbols,
				    (uint64_t)(symbol - copy->trace->kernel_symbols.items)))++)
		trace_writer_add_kernel_symbol(copy->writer, symbol);
}

uint32_t catalog_copy_new_function(struct catalog_copy *copy, uint32_t function)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct trace_function entry = copy->redacts ? redact_function(&texts, copy->trace, function)
						    : copy->trace->functions.items[function];
	uint32_t number = trace_writer_add_function(copy->writer, &entry);

	copy->functions[function] = number + 1;
	return number;
}

static void survey_access(struct catalog_copy *copy, const struct memory_access *access)
{
	const struct trace_field *field = trace_field_of(copy->trace, access->field);

	copy->sites[access->site] = WANTED;
	copy->functions[copy->trace->sites.items[access->site].function] = WANTED;
	if (access->object != NO_OBJECT)
		copy->objects[access->object] = WANTED;
	if (field)
		copy->fields[access->field] = WANTED;
	if (field && field->object != NO_OBJECT)
		copy->objects[field->object] = WANTED;
}

void catalog_copy_survey(struct catalog_copy *copy, const struct event *event)
{
	if (event_has_access(event))
		survey_access(copy, event->memory);
	if (event->type != EVENT_SAMPLE)
		return;
	for (uint32_t i = event->sample->hidden_frames; i < event->sample->frame_count; i++)
		copy->functions[event->sample->frames[i].function] = WANTED;
}

static void copy_site(struct catalog_copy *copy, uint32_t number)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct trace_site site = SHOWN(copy, redact_site, &copy->trace->sites.items[number]);

	site.function = catalog_copy_function(copy, site.function);
	copy->sites[number] = trace_writer_add_site(copy->writer, &site) + 1;
}

static void copy_object(struct catalog_copy *copy, uint32_t number)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct trace_object object = copy->redacts ? redact_object(&texts, copy->trace, number)
						   : copy->trace->objects.items[number];

	copy->objects[number] = trace_writer_add_object(copy->writer, &object) + 1;
}

// A field that the source has lost belongs to no object, which only a new one can stand for.
static void copy_field(struct catalog_copy *copy, uint32_t number)
{
	static const struct trace_object lost = { OBJECT_MAPPING, "[lost object]" };
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };
	struct trace_field field = SHOWN(copy, redact_field, &copy->trace->fields.items[number]);

	field.object = field.object == NO_OBJECT ? trace_writer_add_object(copy->writer, &lost)
						 : copy->objects[field.object] - 1;
	copy->fields[number] = trace_writer_add_field(copy->writer, &field) + 1;
}

void catalog_copy_surveyed(struct catalog_copy *copy)
{
	const struct trace *trace = copy->trace;

	for (uint32_t i = 0; i < trace->functions.count; i++)
		if (copy->functions[i] == WANTED)
			catalog_copy_new_function(copy, i);
	for (uint32_t i = 0; i < trace->sites.count; i++)
		if (copy->sites[i] == WANTED)
			copy_site(copy, i);
	for (uint32_t i = 0; i < trace->objects.count; i++)
		if (copy->objects[i] == WANTED)
			copy_object(copy, i);
	for (uint32_t i = 0; i < trace->fields.count; i++)
		if (copy->fields[i] == WANTED)
			copy_field(copy, i);
}

void catalog_copy_partial(struct catalog_copy *copy, uint64_t to_ns)
{
	CLEANUP(text_pool_deinit) struct text_pool texts = { 0 };

	for (uint32_t i = 0; i < copy->trace->functions.count; i++) {
		struct switch_off off = copy->trace->functions.items[i].partial;

		if (off.reason && off.time_ns < to_ns)
			trace_writer_mark_partial(
				copy->writer, catalog_copy_function(copy, i), off.time_ns,
				copy->redacts ? redact_sentence(&texts, off.reason) : off.reason);
	}
}
