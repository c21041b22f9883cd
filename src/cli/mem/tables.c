// The tables of data, code, levels and nodes.
#include <inttypes.h>

#include "base/memory.h"
#include "base/search.h"
#include "cli/mem/cells.h"
#include "cli/wording.h"
#include "trace/access_text.h"

// Returns how many groups the limit leaves out.
static size_t limit_ranking(memory_ranking *ranking, uint64_t limit)
{
	size_t dropped = ranking->count - smaller(ranking->count, limit);

	ranking->count -= dropped;
	return dropped;
}

static void add_data_columns(struct table *table, const struct mem_report *report)
{
	mem_add_tally_columns(table, report);
	MEM_ADD_COLUMNS(table, { "function", NULL, CELL_TEXT }, { "file", NULL, CELL_TEXT },
			{ "line", NULL, CELL_ID });
}

static void add_data(struct table *table, const struct mem_report *report,
		     const struct memory_group *group)
{
	const struct trace_site *site = &report->trace->sites.items[group->cell->site];

	mem_add_tally(table, report, &group->tally);
	table_add_text(table, report->trace->functions.items[site->function].name);
	table_add_text(table, site->file);
	table_add_number_if(table, site->line, site->line);
}

static char *field_name(const struct trace *trace, const struct memory_cell *cell)
{
	return access_data_name(trace_object_of(trace, cell->object),
				trace_field_of(trace, cell->field), cell->offset);
}

// Points into `fields`.
static memory_ranking fields_of(const memory_ranking *fields, uint32_t object)
{
	size_t first = VECTOR_COUNT_LEADING(field, fields, field->cell->object < object);
	size_t end = VECTOR_COUNT_LEADING(field, fields, field->cell->object <= object);

	return (memory_ranking){ end ? fields->items + first : NULL, end - first };
}

static char *fields_json(const struct mem_report *report, const memory_ranking *fields)
{
	CLEANUP(table_deinit) struct table table = { 0 };

	MEM_ADD_COLUMNS(&table, { "name", NULL, CELL_TEXT }, { "offset", NULL, CELL_COUNT });
	add_data_columns(&table, report);
	VECTOR_FOR_EACH(group, fields) {
		const struct trace_field *field = trace_field_of(report->trace, group->cell->field);

		mem_add_own_text(&table, field_name(report->trace, group->cell));
		table_add_number(&table, field ? field->offset : group->cell->offset);
		add_data(&table, report, group);
	}
	return table_json_list(&table);
}

// `field` is NULL in the object's own row. One cell of the row is still to come.
static void add_object_row(struct table *table, const struct mem_report *report,
			   const struct memory_group *group, const char *field)
{
	const struct trace_object *object = trace_object_of(report->trace, group->cell->object);

	table_add_text(table, object->name);
	table_add_text(table, object_kind_name(object->kind));
	table_add_text(table, object->module);
	table_add_number_if(table, object->size, object->size);
	add_data(table, report, group);
	table_add_text(table, field ? NULL : object_kind_name(object->kind));
	mem_add_own_text(table, xasprintf("%s%s", field ? "  " : "", field ?: object->name));
	mem_add_own_text(table, mem_site_text(report->trace, group->cell->site));
}

static void add_object(struct table *table, const struct mem_report *report,
		       const struct memory_group *group, memory_ranking fields)
{
	add_object_row(table, report, group, NULL);
	if (report->format == FORMAT_JSON) {
		mem_add_own_text(table, fields_json(report, &fields));
		return;
	}
	table_add_text(table, NULL);
	limit_ranking(&fields, report->part_limit);
	VECTOR_FOR_EACH(field, &fields) {
		AUTO_FREE char *name = field_name(report->trace, field->cell);

		add_object_row(table, report, field, name);
		table_add_text(table, name);
	}
}

size_t mem_objects(struct table *table, const struct mem_report *report)
{
	memory_ranking objects = memory_rank(report->profile, GROUP_OBJECT);
	memory_ranking fields = memory_rank(report->profile, GROUP_FIELD);
	size_t dropped = limit_ranking(&objects, report->limit);
	bool is_nested = report->format == FORMAT_JSON;

	*table = (struct table){ 0 };
	MEM_ADD_COLUMNS(table, { "name", NULL, CELL_TEXT }, { "kind", NULL, CELL_TEXT },
			{ "module", NULL, CELL_TEXT }, { "size", NULL, CELL_COUNT });
	add_data_columns(table, report);
	MEM_ADD_COLUMNS(
		table, { NULL, "KIND", CELL_TEXT, STYLE_DIM }, { NULL, "DATA", CELL_TEXT },
		{ NULL, "COSTLIEST IN", CELL_TEXT, STYLE_DIM },
		{ is_nested ? "fields" : "field", NULL, is_nested ? CELL_JSON : CELL_TEXT });
	VECTOR_FOR_EACH(group, &objects)
		add_object(table, report, group, fields_of(&fields, group->cell->object));
	VECTOR_DEINIT(&objects);
	VECTOR_DEINIT(&fields);
	return dropped;
}

static void add_code(struct table *table, const struct mem_report *report,
		     const struct memory_group *group, bool by_line)
{
	const struct trace *trace = report->trace;
	const struct trace_site *site = &trace->sites.items[group->cell->site];
	const struct trace_function *function = &trace->functions.items[site->function];
	const struct trace_object *object = trace_object_of(trace, group->cell->object);
	const char *file = by_line ? site->file : function->file;
	uint32_t line = by_line ? site->line : function->line;

	table_add_text(table, function->name);
	table_add_text(table, trace->modules.items[function->module].name);
	table_add_text(table, file);
	table_add_number_if(table, line, line);
	mem_add_tally(table, report, &group->tally);
	mem_add_own_text(table, by_line ? source_text(file, line) ?: xstrdup("?") : NULL);
	mem_add_own_text(table, mem_function_text(trace, site->function));
	table_add_text(table, object ? object->name : NULL);
}

static size_t code_table(struct table *table, const struct mem_report *report, bool by_line)
{
	memory_ranking groups = memory_rank(report->profile, by_line ? GROUP_LINE : GROUP_FUNCTION);
	size_t dropped = limit_ranking(&groups, report->limit);
	bool has_objects = !mem_why_no_objects(report->profile);

	*table = (struct table){ 0 };
	MEM_ADD_COLUMNS(table, { by_line ? "function" : "name", NULL, CELL_TEXT },
			{ "module", NULL, CELL_TEXT }, { "file", NULL, CELL_TEXT },
			{ "line", NULL, CELL_ID });
	mem_add_tally_columns(table, report);
	MEM_ADD_COLUMNS(table, { NULL, by_line ? "LINE" : NULL, CELL_TEXT },
			{ NULL, "FUNCTION", CELL_TEXT },
			{ "object", has_objects ? "COSTLIEST DATA" : NULL, CELL_TEXT, STYLE_DIM });
	VECTOR_FOR_EACH(group, &groups)
		add_code(table, report, group, by_line);
	VECTOR_DEINIT(&groups);
	return dropped;
}

size_t mem_functions(struct table *table, const struct mem_report *report)
{
	return code_table(table, report, false);
}

size_t mem_lines(struct table *table, const struct mem_report *report)
{
	return code_table(table, report, true);
}

size_t mem_levels(struct table *table, const struct mem_report *report)
{
	enum {
		COLUMN_COST = 2,
		COLUMN_SAMPLES,
	};

	*table = (struct table){ 0 };
	MEM_ADD_COLUMNS(table, { "level", NULL, CELL_TEXT });
	mem_add_tally_columns(table, report);
	MEM_ADD_COLUMNS(table, { "sample_percent", "SAMPLE%", CELL_HUNDREDTHS },
			{ NULL, "LEVEL", CELL_TEXT });
	if (mem_why_no_levels(report->profile))
		return 0;
	for (enum memory_level level = 0; level < MEMORY_LEVELS; level++) {
		const struct memory_tally *tally = &report->profile->levels[level];

		if (!tally->cost.samples)
			continue;
		table_add_text(table, memory_level_name(level));
		mem_add_tally(table, report, tally);
		mem_add_share(table, tally->cost.samples, report->profile->all.cost.samples);
		table_add_text(table, memory_level_name(level) ?: "unknown");
	}
	table_sort(table, COLUMN_SAMPLES);
	table_sort(table, COLUMN_COST);
	// There are few, and an overview without one of them would mislead.
	return report->view == MEM_OVERVIEW ? 0 : table_limit(table, report->limit);
}

size_t mem_latencies(struct table *table, const struct mem_report *report)
{
	*table = (struct table){ 0 };
	MEM_ADD_COLUMNS(table, { "from_cycles", NULL, CELL_COUNT },
			{ "to_cycles", NULL, CELL_COUNT });
	mem_add_cost_columns(table, report);
	for (unsigned band = 0; band < CYCLE_BANDS; band++) {
		if (!report->profile->bands[band].samples)
			continue;
		table_add_number(table, cycle_band_start(band));
		table_add_number(table, cycle_band_start(band + 1));
		mem_add_cost(table, report, report->profile->bands[band]);
	}
	return 0;
}

static struct memory_cost remote_cost(const struct memory_tally *tally)
{
	return (struct memory_cost){ tally->remote, tally->remote_amount };
}

static int compare_remote_costs(const void *left, const void *right)
{
	const struct memory_group *a = left, *b = right;

	return cost_compare(remote_cost(&a->tally), remote_cost(&b->tally))
		       ?: cost_compare(a->tally.cost, b->tally.cost)
		       ?: compare_numbers(a->cell->object, b->cell->object);
}

static void add_locality(struct table *table, const struct mem_report *report,
			 const struct memory_group *group)
{
	const struct memory_tally *tally = &group->tally;
	const char *name = trace_object_of(report->trace, group->cell->object)->name;
	enum cost_unit unit = report->profile->unit;

	table_add_text(table, name);
	mem_add_share(table, cost_in(remote_cost(tally), unit),
		      cost_in(report->profile->all.cost, unit));
	table_add_number(table, cost_in(remote_cost(tally), unit));
	table_add_number(table, tally->remote);
	table_add_number(table, tally->with_node - tally->remote);
	mem_add_share(table, tally->remote, tally->with_node);
	table_add_text(table, name);
}

size_t mem_numa(struct table *table, const struct mem_report *report)
{
	static const struct column columns[] = {
		{ "name", NULL, CELL_TEXT },
		{ "remote_cost_percent", "REMOTE-COST%", CELL_HUNDREDTHS },
		{ "remote_cost", NULL, CELL_COUNT },
		{ "remote_samples", "REMOTE", CELL_COUNT },
		{ "local_samples", "LOCAL", CELL_COUNT },
		{ "remote_percent", "REMOTE%", CELL_HUNDREDTHS },
		{ NULL, "DATA", CELL_TEXT },
	};
	memory_ranking objects = memory_rank(report->profile, GROUP_OBJECT);
	bool only_remote = report->view == MEM_OVERVIEW && report->format == FORMAT_TABLE;

	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_SORT(&objects, compare_remote_costs);
	VECTOR_FOR_EACH(group, &objects)
		if (only_remote ? group->tally.remote : group->tally.with_node)
			add_locality(table, report, group);
	VECTOR_DEINIT(&objects);
	return table_limit(table, report->limit);
}
