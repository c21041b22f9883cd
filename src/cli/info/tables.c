#include "cli/info/tables.h"

#include <string.h>

#include "analysis/partial.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "cli/wording.h"

uint64_t info_process_count(const struct trace *trace)
{
	CLEANUP(map_deinit) struct map pids = { 0 };

	VECTOR_FOR_EACH(thread, &trace->threads)
		if (!thread_is_interrupt(thread))
			map_insert(&pids, (uint32_t)thread->pid);
	return pids.count;
}

uint64_t info_thread_count(const struct trace *trace)
{
	uint64_t count = 0;

	VECTOR_FOR_EACH(thread, &trace->threads)
		count += !thread_is_interrupt(thread);
	return count;
}

uint64_t info_truncated_stacks(const struct trace *trace)
{
	uint64_t count = 0;

	for (size_t i = 0; i < trace->counters.count; i++)
		count += trace->by_counter[i].truncated_stacks;
	return count;
}

static void add_fact(struct table *table, const char *key, uint64_t number)
{
	table_add_fact(table, key, CELL_COUNT, true, number);
}

static void add_text_fact(struct table *table, const char *key, const char *text)
{
	VECTOR_PUSH(&table->columns, (struct column){ .key = key, .kind = CELL_TEXT });
	table_add_text(table, text);
}

static void add_totals(struct table *table, const struct trace *trace)
{
	const struct trace_totals *totals = &trace->totals;

	table_add_fact(table, "complete", CELL_FLAG, true, !trace->damage);
	add_text_fact(table, "damage", trace->damage);
	add_fact(table, "events", totals->events);
	add_fact(table, "calls", totals->calls);
	add_fact(table, "syscalls", totals->syscalls);
	add_fact(table, "sched_changes", totals->sched_changes);
	add_fact(table, "custom_events", totals->custom_events);
	add_fact(table, "lost", totals->lost);
	add_fact(table, "unmeasured_gaps", totals->unmeasured_gaps);
	add_fact(table, "stalls", totals->stalls);
	add_fact(table, "stalled_ns", totals->stalled_ns);
	add_fact(table, "values", value_totals_sum(&trace->values));
	add_fact(table, "truncated_strings", trace->values.by_state[VALUE_TRUNCATED]);
	add_fact(table, "unreadable_strings", trace->values.by_state[VALUE_UNREADABLE]);
	add_fact(table, "unread_values", value_totals_unread(&trace->values));
	add_fact(table, "truncated_captures", trace->captures.truncated);
	add_fact(table, "unreadable_captures", trace->captures.unreadable);
	add_fact(table, "duration_ns", trace->duration_ns - trace->beginning_ns);
	add_fact(table, "threads", info_thread_count(trace));
	add_fact(table, "processes", info_process_count(trace));
	add_fact(table, "functions_called", trace->called_functions);
}

static void add_header(struct table *table, const struct trace_header *header)
{
	add_text_fact(table, "command", header->command);
	add_text_fact(table, "host", header->host);
	add_text_fact(table, "kernel", header->kernel);
	add_text_fact(table, "sources", header->sources);
	add_text_fact(table, "clock", header->clock);
	table_add_fact(table, "start_realtime_ns", CELL_COUNT, header->start_realtime_ns,
		       header->start_realtime_ns);
	add_fact(table, "start_monotonic_ns", header->start_monotonic_ns);
	add_text_fact(table, "weft_version", header->weft_version);
}

void info_summary(struct table *table, const struct trace *trace,
		  const struct selected_totals *selected)
{
	AUTO_FREE char *version = xasprintf("%u.%u", trace->major_version, trace->minor_version);
	uint64_t calls = trace->totals.calls;

	table_init(table, NULL, 0);
	add_totals(table, trace);
	add_header(table, &trace->header);
	add_text_fact(table, "format_version", version);
	add_text_fact(table, "path", trace->path);
	add_fact(table, "file_size", trace->file_size);
	table_add_fact(table, "bytes_per_call", CELL_HUNDREDTHS, calls,
		       calls ? (trace->file_size * 100 + calls / 2) / calls : 0);
	table_add_fact(table, "selected_events", CELL_COUNT, selected->known, selected->events);
	table_add_fact(table, "selected_calls", CELL_COUNT, selected->known, selected->calls);
	table_add_fact(table, "selected_syscalls", CELL_COUNT, selected->known, selected->syscalls);
	add_fact(table, "marks", trace->totals.marks);
	add_fact(table, "truncated_marks", trace->truncated_marks);
	add_fact(table, "partial_functions",
		 find_partial_functions(trace, WHOLE_TRACE, NULL).count);
	add_fact(table, "beginning_ns", trace->beginning_ns);
	add_fact(table, "kernel_calls", trace->totals.kernel_calls + trace->decoded_kernel_calls);
	add_fact(table, "samples", trace->totals.samples);
	add_fact(table, "truncated_stacks", info_truncated_stacks(trace));
	table_add_fact(table, "selected_samples", CELL_COUNT, selected->known, selected->samples);
	add_fact(table, "memory_samples", trace->totals.accesses);
	add_fact(table, "branch_samples", trace->totals.branches);
	table_add_fact(table, "selected_memory_samples", CELL_COUNT, selected->known,
		       selected->accesses);
}

void info_threads(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ "pid", "PID", CELL_ID },
		{ "tid", "TID", CELL_ID },
		{ "name", "NAME", CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(thread, &trace->threads) {
		table_add_number(table, (uint64_t)thread->pid);
		table_add_number(table, (uint64_t)thread->tid);
		table_add_text(table, thread->name);
	}
}

void info_counters(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ "samples", "SAMPLES", CELL_COUNT },
		{ "period", "PERIODS", CELL_COUNT },
		{ "truncated_stacks", "TRUNCATED", CELL_COUNT },
		{ "counts_time", NULL, CELL_FLAG },
		{ "name", "COUNTER", CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	for (size_t i = 0; i < trace->counters.count; i++) {
		table_add_number(table, trace->by_counter[i].samples);
		table_add_number(table, trace->by_counter[i].period);
		table_add_number(table, trace->by_counter[i].truncated_stacks);
		table_add_number(table, trace->counters.items[i].counts_time);
		table_add_text(table, trace->counters.items[i].name);
	}
}

void info_samplers(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ "samples", "SAMPLES", CELL_COUNT }, { "branches", "BRANCHES", CELL_COUNT },
		{ "period_ns", NULL, CELL_COUNT },    { "least_latency", NULL, CELL_COUNT },
		{ "line_size", NULL, CELL_COUNT },    { "route", "ROUTE", CELL_TEXT },
		{ "description", "WHAT", CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	for (size_t i = 0; i < trace->samplers.count; i++) {
		const struct trace_sampler *sampler = &trace->samplers.items[i];

		table_add_number(table, trace->by_sampler[i].accesses);
		table_add_number(table, trace->by_sampler[i].branches);
		table_add_number_if(table, sampler->period_ns, sampler->period_ns);
		table_add_number_if(table, sampler->least_latency, sampler->least_latency);
		table_add_number_if(table, sampler->line_size, sampler->line_size);
		table_add_text(table, memory_route_name(sampler->route));
		table_add_text(table, sampler->description);
	}
}

// Nothing was patched for an imported trace, and functions that were sampled need not be called.
static void choose_module_headings(struct table *table, const struct trace *trace)
{
	struct column *counts = &table->columns.items[1];
	bool has_counts = false;

	VECTOR_FOR_EACH(module, &trace->modules)
		for (size_t i = 0; i < TRACING_KINDS; i++)
			has_counts |= module->functions[i] > 0;
	for (size_t i = 0; i < TRACING_KINDS && !has_counts; i++)
		counts[i].heading = NULL;
	if (trace->counters.count || trace->sites.count)
		counts[TRACING_KINDS].heading = "SEEN";
}

void info_modules(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ "name", NULL, CELL_TEXT },
		{ "full", "TRACED", CELL_COUNT },
		{ "entry_only", "ENTRY-ONLY", CELL_COUNT },
		{ "skipped", "SKIPPED", CELL_COUNT },
		{ "called", "CALLED", CELL_COUNT },
		{ "path", "PATH", CELL_TEXT },
		{ "build_id", NULL, CELL_TEXT },
	};
	AUTO_FREE uint64_t *called = xcalloc(trace->modules.count + 1, sizeof(*called));

	VECTOR_FOR_EACH(function, &trace->functions)
		called[function->module]++;
	table_init(table, columns, ARRAY_LENGTH(columns));
	choose_module_headings(table, trace);
	VECTOR_FOR_EACH(module, &trace->modules) {
		table_add_text(table, module->name);
		table_add_number(table, module->functions[TRACING_FULL]);
		table_add_number(table, module->functions[TRACING_ENTRY_ONLY]);
		table_add_number(table, module->functions[TRACING_SKIPPED]);
		table_add_number(table, called[module - trace->modules.items]);
		table_add_text(table, module->path);
		table_add_text(table, module->build_id);
	}
}

void info_gaps(struct table *table, const struct trace *trace, uint64_t origin_ns)
{
	static const struct column columns[] = {
		{ "time_ns", NULL, CELL_ID },   { NULL, "TIME", CELL_TEXT },
		{ "pid", NULL, CELL_ID },       { "tid", "TID", CELL_ID },
		{ "lost", "LOST", CELL_COUNT }, { "reason", "REASON", CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(note, &trace->notes) {
		if (note->type != EVENT_GAP)
			continue;

		const struct trace_thread *thread = &trace->threads.items[note->thread];

		table_add_number(table, origin_ns + note->time_ns);
		table_add_text(table, format_moment(origin_ns + note->time_ns, origin_ns).text);
		table_add_number(table, (uint64_t)thread->pid);
		table_add_number(table, (uint64_t)thread->tid);
		table_add_number_if(table, note->gap->lost != LOST_UNKNOWN, note->gap->lost);
		table_add_text(table, note->gap->reason);
	}
}

static int compare_switch_offs(const void *left, const void *right)
{
	const struct trace_function *a = left, *b = right;

	return compare_numbers(a->partial.time_ns, b->partial.time_ns) ?: strcmp(a->name, b->name);
}

void info_partial_functions(struct table *table, const struct trace *trace, uint64_t origin_ns)
{
	static const struct column columns[] = {
		{ "time_ns", NULL, CELL_ID },      { NULL, "TIME", CELL_TEXT },
		{ "reason", "REASON", CELL_TEXT }, { "module", "MODULE", CELL_TEXT },
		{ "name", "FUNCTION", CELL_TEXT },
	};
	VECTOR(struct trace_function) sorted = { 0 };

	VECTOR_FOR_EACH(function, &trace->functions)
		if (function_is_partial(function, WHOLE_TRACE))
			VECTOR_PUSH(&sorted, *function);
	VECTOR_SORT(&sorted, compare_switch_offs);
	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(function, &sorted) {
		uint64_t time_ns = origin_ns + function->partial.time_ns;

		table_add_number(table, time_ns);
		table_add_text(table, format_moment(time_ns, origin_ns).text);
		table_add_text(table, function->partial.reason);
		table_add_text(table, trace->modules.items[function->module].name);
		table_add_text(table, function->name);
	}
	VECTOR_DEINIT(&sorted);
}

static int compare_reasons(const struct trace_omission *a, const struct trace_omission *b)
{
	if (a->tracing != b->tracing)
		return (int)a->tracing - (int)b->tracing;
	return strcmp(a->reason ? a->reason : "", b->reason ? b->reason : "");
}

static int compare_omissions(const void *left, const void *right)
{
	const struct trace_omission *a = left, *b = right;
	int order = compare_reasons(a, b);

	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : (a->module > b->module) - (a->module < b->module);
}

static struct trace_omission *sorted_omissions(const struct trace *trace)
{
	size_t count = trace->omissions.count;
	struct trace_omission *sorted = xcalloc(count + 1, sizeof(*sorted));

	for (size_t i = 0; i < count; i++)
		sorted[i] = trace->omissions.items[i];
	qsort(sorted, count, sizeof(*sorted), compare_omissions);
	return sorted;
}

void info_omissions(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ "tracing", "TRACING", CELL_TEXT },
		{ "reason", "REASON", CELL_TEXT },
		{ "module", "MODULE", CELL_TEXT },
		{ "name", "FUNCTION", CELL_TEXT },
	};
	AUTO_FREE struct trace_omission *sorted = sorted_omissions(trace);

	table_init(table, columns, ARRAY_LENGTH(columns));
	for (size_t i = 0; i < trace->omissions.count; i++) {
		table_add_text(table, tracing_name(sorted[i].tracing));
		table_add_text(table, sorted[i].reason);
		table_add_text(table, trace->modules.items[sorted[i].module].name);
		table_add_text(table, sorted[i].name);
	}
}

void info_omission_reasons(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ NULL, "FUNCTIONS", CELL_COUNT },
		{ NULL, "TRACING", CELL_TEXT },
		{ NULL, "REASON", CELL_TEXT },
		{ NULL, "FOR EXAMPLE", CELL_TEXT },
	};
	AUTO_FREE struct trace_omission *sorted = sorted_omissions(trace);
	size_t count = trace->omissions.count;

	table_init(table, columns, ARRAY_LENGTH(columns));
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_reasons(&sorted[first], &sorted[end]))
			end++;
		table_add_number(table, end - first);
		table_add_text(table, tracing_name(sorted[first].tracing));
		table_add_text(table, sorted[first].reason);
		table_add_text(table, sorted[first].name);
	}
	table_sort(table, 0);
}
