#include "cli/mem/cells.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "cli/wording.h"

void mem_add_columns(struct table *table, const struct column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		VECTOR_PUSH(&table->columns, columns[i]);
}

void mem_add_cost_columns(struct table *table, const struct mem_report *report)
{
	static const struct column costs[] = {
		[COST_CYCLES] = { "cost", "CYCLES", CELL_COUNT },
		[COST_NS] = { "cost", "TIME", CELL_DURATION },
		[COST_SAMPLES] = { "cost", NULL, CELL_COUNT },
	};

	MEM_ADD_COLUMNS(table, { "cost_percent", "COST%", CELL_HUNDREDTHS },
			costs[report->profile->unit], { "samples", "SAMPLES", CELL_COUNT });
}

void mem_add_share(struct table *table, uint64_t part, uint64_t whole)
{
	table_add_number_if(table, whole,
			    whole ? (uint64_t)lround((double)part / (double)whole * 100 * 100) : 0);
}

void mem_add_cost(struct table *table, const struct mem_report *report, struct memory_cost cost)
{
	enum cost_unit unit = report->profile->unit;

	mem_add_share(table, cost_in(cost, unit), cost_in(report->profile->all.cost, unit));
	table_add_number(table, cost_in(cost, unit));
	table_add_number(table, cost.samples);
}

void mem_add_tally_columns(struct table *table, const struct mem_report *report)
{
	const struct memory_tally *all = &report->profile->all;
	bool is_wide = report->view != MEM_OVERVIEW && report->view != MEM_NUMA;

	mem_add_cost_columns(table, report);
	MEM_ADD_COLUMNS(table, { "loads", is_wide ? "LOADS" : NULL, CELL_COUNT },
			{ "stores", is_wide ? "STORES" : NULL, CELL_COUNT },
			{ "mean_latency", all->with_latency ? "MEAN" : NULL, CELL_COUNT },
			{ "tlb_misses", NULL, CELL_COUNT },
			{ "tlb_miss_percent", all->with_tlb ? "TLB-MISS%" : NULL, CELL_HUNDREDTHS },
			{ "remote_samples", NULL, CELL_COUNT });
}

void mem_add_tally(struct table *table, const struct mem_report *report,
		   const struct memory_tally *tally)
{
	uint64_t timed = tally->with_latency;

	mem_add_cost(table, report, tally->cost);
	table_add_number(table, tally->loads);
	table_add_number(table, tally->stores);
	table_add_number_if(table, timed, timed ? (tally->latency + timed / 2) / timed : 0);
	table_add_number_if(table, tally->with_tlb, tally->tlb_misses);
	mem_add_share(table, tally->tlb_misses, tally->with_tlb);
	table_add_number_if(table, tally->with_node, tally->remote);
}

void mem_add_own_text(struct table *table, char *text)
{
	table_add_text(table, text);
	free(text);
}

char *mem_function_text(const struct trace *trace, uint32_t number)
{
	const struct trace_function *function = &trace->functions.items[number];
	const char *module = trace->modules.items[function->module].name;

	// Only their modules tell the nameless apart.
	return *function->name == '[' && strcmp(function->name, module) != 0
		       ? xasprintf("%s@%s", function->name, module)
		       : xstrdup(function->name);
}

char *mem_site_text(const struct trace *trace, uint32_t number)
{
	const struct trace_site *site = &trace->sites.items[number];
	AUTO_FREE char *name = mem_function_text(trace, site->function);
	AUTO_FREE char *source = source_text(site->file, site->line);

	return source ? xasprintf("%s (%s)", name, source) : TAKE(name);
}
