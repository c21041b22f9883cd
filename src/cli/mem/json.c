#include "base/memory.h"
#include "base/text.h"
#include "cli/mem/cells.h"

static void print_summary(const struct mem_report *report, FILE *out)
{
	static const char *const units[] = {
		[COST_CYCLES] = "cycles", [COST_NS] = "ns", [COST_SAMPLES] = "samples"
	};
	const struct memory_profile *profile = report->profile;
	const struct memory_tally *all = &profile->all;
	CLEANUP(table_deinit) struct table table = { 0 };

	table_add_fact(&table, "complete", CELL_FLAG, true, !report->trace->damage);
	table_add_fact(&table, "lost", CELL_COUNT, true, report->trace->totals.lost);
	table_add_fact(&table, "samples", CELL_COUNT, true, all->cost.samples);
	table_add_fact(&table, "cost", CELL_COUNT, true, cost_in(all->cost, profile->unit));
	MEM_ADD_COLUMNS(&table, { "cost_unit", NULL, CELL_TEXT });
	table_add_text(&table, units[profile->unit]);
	table_add_fact(&table, "loads", CELL_COUNT, true, all->loads);
	table_add_fact(&table, "stores", CELL_COUNT, true, all->stores);
	table_add_fact(&table, "samples_without_address", CELL_COUNT, true,
		       profile->unaddressed.samples);
	table_add_fact(&table, "samples_without_cost", CELL_COUNT, true, profile->uncosted);
	table_add_fact(&table, "tlb_hits", CELL_COUNT, all->with_tlb,
		       all->with_tlb - all->tlb_misses);
	table_add_fact(&table, "tlb_misses", CELL_COUNT, all->with_tlb, all->tlb_misses);
	table_add_fact(&table, "local_samples", CELL_COUNT, all->with_node,
		       all->with_node - all->remote);
	table_add_fact(&table, "remote_samples", CELL_COUNT, all->with_node, all->remote);
	table_add_fact(&table, "line_size", CELL_COUNT, true,
		       UINT64_C(1) << profile->watch.line_bits);
	table_add_fact(&table, "dropped_lines", CELL_COUNT, mem_shows(report, MEM_SHARING),
		       profile->watch.dropped_lines);
	table_print_json_members(&table, out);
}

static void print_routes(const struct mem_report *report, FILE *out)
{
	CLEANUP(table_deinit) struct table table = { 0 };

	MEM_ADD_COLUMNS(&table, { "route", NULL, CELL_TEXT }, { "description", NULL, CELL_TEXT },
			{ "samples", NULL, CELL_COUNT }, { "least_latency", NULL, CELL_COUNT });
	for (size_t i = 0; i < report->trace->samplers.count; i++) {
		const struct trace_sampler *sampler = &report->trace->samplers.items[i];

		table_add_text(&table, memory_route_name(sampler->route));
		table_add_text(&table, sampler->description);
		table_add_number(&table, report->profile->by_sampler[i]);
		table_add_number_if(&table, sampler->least_latency, sampler->least_latency);
	}
	fputs(",\n", out);
	table_print_json(&table, out, "routes");
}

static void print_notes(const struct mem_report *report, FILE *out)
{
	CLEANUP(mem_notes_deinit) mem_notes notes = mem_collect_notes(report);

	fputs(",\n  \"notes\": [", out);
	VECTOR_FOR_EACH(note, &notes) {
		fputs(note == notes.items ? "" : ", ", out);
		text_write_json(out, *note);
	}
	fputc(']', out);
}

static const struct json_list {
	enum mem_view view;
	const char *key;
	mem_table_maker *make;
	mem_obstacle *obstacle; // or NULL
} lists[] = {
	{ MEM_OBJECTS, "objects", mem_objects, mem_why_no_objects },
	{ MEM_FUNCTIONS, "functions", mem_functions },
	{ MEM_LINES, "lines", mem_lines },
	{ MEM_LEVELS, "levels", mem_levels, mem_why_no_levels },
	{ MEM_LEVELS, "latency_histogram", mem_latencies, mem_why_no_latency },
	{ MEM_NUMA, "numa", mem_numa, mem_why_no_numa },
	{ MEM_SHARING, "shared_lines", mem_sharing, mem_why_no_sharing },
};

// An empty list is then told from one that could not be made.
static void print_left_out(const struct mem_report *report, FILE *out)
{
	const char *separator = "";

	fputs(",\n  \"left_out\": {", out);
	for (const struct json_list *list = lists; list < lists + ARRAY_LENGTH(lists); list++) {
		const char *reason = list->obstacle ? list->obstacle(report->profile) : NULL;

		if (!reason || !mem_shows(report, list->view))
			continue;
		fprintf(out, "%s\"%s\": ", separator, list->key);
		text_write_json(out, reason);
		separator = ", ";
	}
	fputc('}', out);
}

void mem_print_json(const struct mem_report *report, FILE *out)
{
	fputs("{\n", out);
	print_summary(report, out);
	print_routes(report, out);
	print_notes(report, out);
	print_left_out(report, out);
	for (const struct json_list *list = lists; list < lists + ARRAY_LENGTH(lists); list++) {
		if (!mem_shows(report, list->view))
			continue;

		CLEANUP(table_deinit) struct table table;

		list->make(&table, report);
		fputs(",\n", out);
		table_print_json(&table, out, list->key);
	}
	fputs("\n}\n", out);
}
