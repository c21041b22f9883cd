// The table of shared cache lines. People and spreadsheets get a row for each line and then one for
// each of its accesses, which JSON nests instead.
#include <inttypes.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/mem/cells.h"
#include "cli/wording.h"
#include "trace/access_text.h"
#include "trace/file/chunk.h"

struct line_rows {
	const struct mem_report *report;
	const struct shared_line *line;
	shared_touches touches; // heaviest first
};

static const char *verdict_name(bool is_true)
{
	return is_true ? "true" : "false";
}

static char *hex_text(uint64_t address)
{
	return xasprintf("0x%" PRIx64, address);
}

static int compare_touches(const void *left, const void *right)
{
	const struct shared_touch *a = left, *b = right;

	return cost_compare(a->cost, b->cost) ?: compare_numbers(a->bytes->offset, b->bytes->offset)
		       ?: compare_numbers(a->actor, b->actor);
}

static char *field_of(const struct line_rows *rows, const struct line_bytes *bytes)
{
	const struct trace *trace = rows->report->trace;

	return access_data_name(trace_object_of(trace, bytes->object),
				trace_field_of(trace, bytes->field), bytes->object_offset)
		       ?: hex_text(rows->line->history->address + bytes->offset);
}

static char *actor_name(const struct trace *trace, uint32_t actor)
{
	if (actor >= ACTOR_CPU)
		return xasprintf("[CPU %" PRIu32 "]", actor - ACTOR_CPU);
	return xasprintf("%s/%" PRId32, trace->threads.items[actor].name,
			 trace->threads.items[actor].tid);
}

static const char *op_name(const struct line_bytes *bytes)
{
	if (bytes->writes)
		return bytes->reads ? "read-write" : "write";
	return bytes->reads ? "read" : NULL;
}

static void add_access_columns(struct table *table)
{
	MEM_ADD_COLUMNS(table, { "offset", "BYTE", CELL_COUNT }, { "size", NULL, CELL_COUNT },
			{ "access", "ACCESS", CELL_TEXT }, { "field", "FIELD", CELL_TEXT },
			{ "thread", "THREAD", CELL_TEXT }, { "tid", NULL, CELL_ID },
			{ "function", NULL, CELL_TEXT }, { "file", NULL, CELL_TEXT },
			{ "line", NULL, CELL_ID }, { NULL, "IN", CELL_TEXT, STYLE_DIM });
}

static void add_access(struct table *table, const struct line_rows *rows,
		       const struct shared_touch *touch)
{
	const struct trace *trace = rows->report->trace;
	const struct trace_site *site = &trace->sites.items[touch->bytes->site];
	bool is_thread = touch->actor < ACTOR_CPU;

	table_add_number(table, touch->bytes->offset);
	table_add_number_if(table, touch->bytes->has_size, touch->bytes->size);
	table_add_text(table, op_name(touch->bytes));
	mem_add_own_text(table, field_of(rows, touch->bytes));
	mem_add_own_text(table, actor_name(trace, touch->actor));
	table_add_number_if(table, is_thread,
			    is_thread ? (uint64_t)trace->threads.items[touch->actor].tid : 0);
	table_add_text(table, trace->functions.items[site->function].name);
	table_add_text(table, site->file);
	table_add_number_if(table, site->line, site->line);
	mem_add_own_text(table, mem_site_text(trace, touch->bytes->site));
}

static char *accesses_json(const struct line_rows *rows)
{
	CLEANUP(table_deinit) struct table table = { 0 };

	MEM_ADD_COLUMNS(&table, { "sharing", NULL, CELL_TEXT });
	mem_add_cost_columns(&table, rows->report);
	add_access_columns(&table);
	VECTOR_FOR_EACH(touch, &rows->touches) {
		table_add_text(&table, verdict_name(touch->is_true));
		mem_add_cost(&table, rows->report, touch->cost);
		add_access(&table, rows, touch);
	}
	return table_json_list(&table);
}

// A JSON list of the fields' names, or the threads', each once.
static char *names_json(const struct line_rows *rows, bool of_threads)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	struct buffer list = { 0 };

	buffer_put_text(&list, "[");
	VECTOR_FOR_EACH(touch, &rows->touches) {
		AUTO_FREE char *name = of_threads ? actor_name(rows->report->trace, touch->actor)
						  : field_of(rows, touch->bytes);
		AUTO_FREE char *quoted = text_json(name);

		if ((*map_insert(&seen, checksum(name, strlen(name))))++)
			continue;
		buffer_put_text(&list, seen.count > 1 ? ", " : "");
		buffer_put_text(&list, quoted);
	}
	buffer_put_string(&list, "]");
	return (char *)list.bytes;
}

static void add_line_columns(struct table *table, const struct mem_report *report)
{
	MEM_ADD_COLUMNS(table, { "address", NULL, CELL_TEXT }, { "physical", NULL, CELL_TEXT },
			{ "sharing", NULL, CELL_TEXT });
	mem_add_cost_columns(table, report);
}

static void add_line(struct table *table, const struct line_rows *rows, bool is_true,
		     struct memory_cost cost)
{
	const struct line_history *history = rows->line->history;

	mem_add_own_text(table, hex_text(history->address));
	mem_add_own_text(table, history->has_physical ? hex_text(history->physical) : NULL);
	table_add_text(table, verdict_name(is_true));
	mem_add_cost(table, rows->report, cost);
}

static void add_nested(struct table *table, const struct line_rows *rows)
{
	const struct shared_line *line = rows->line;

	add_line(table, rows, line->is_true, line->cost);
	table_add_number(table, cost_in(line->false_cost, rows->report->profile->unit));
	table_add_number(table, cost_in(line->true_cost, rows->report->profile->unit));
	mem_add_own_text(table, names_json(rows, false));
	mem_add_own_text(table, names_json(rows, true));
	mem_add_own_text(table, accesses_json(rows));
}

// "false", or where it has both, "false (30% true)".
static char *verdict_text(const struct shared_line *line)
{
	struct memory_cost lesser = line->is_true ? line->false_cost : line->true_cost;
	double share = line->cost.amount ? (double)lesser.amount / (double)line->cost.amount
					 : (double)lesser.samples / (double)line->cost.samples;

	if (!lesser.samples)
		return xstrdup(verdict_name(line->is_true));
	if (share < 0.01)
		return xasprintf("%s (<1%% %s)", verdict_name(line->is_true),
				 verdict_name(!line->is_true));
	return xasprintf("%s (%.0f%% %s)", verdict_name(line->is_true), share * 100,
			 verdict_name(!line->is_true));
}

static void add_heading_row(struct table *table, const struct line_rows *rows, size_t shown)
{
	const struct shared_line *line = rows->line;
	bool for_people = rows->report->format == FORMAT_TABLE;

	add_line(table, rows, line->is_true, line->cost);
	mem_add_own_text(table, verdict_text(line));
	table_add_number_if(table, false, 0);
	table_add_number_if(table, false, 0);
	table_add_text(table, NULL);
	mem_add_own_text(table,
			 for_people ? xasprintf("line 0x%" PRIx64, line->history->address) : NULL);
	table_add_text(table,
		       for_people ? count_of(line->threads, "thread", "threads").text : NULL);
	while ((table->cells.count + 1) % table->columns.count)
		table_add_number_if(table, false, 0);
	mem_add_own_text(table, shown < rows->touches.count ? xasprintf("(%zu of %zu accesses)",
									shown, rows->touches.count)
							    : NULL);
}

static void add_flat(struct table *table, const struct line_rows *rows)
{
	size_t shown = smaller(rows->touches.count, rows->report->part_limit);

	add_heading_row(table, rows, shown);
	for (size_t i = 0; i < shown; i++) {
		const struct shared_touch *touch = &rows->touches.items[i];

		add_line(table, rows, touch->is_true, touch->cost);
		mem_add_own_text(table, xasprintf("  %s", verdict_name(touch->is_true)));
		add_access(table, rows, touch);
	}
}

static void add_columns(struct table *table, const struct mem_report *report)
{
	add_line_columns(table, report);
	if (report->format == FORMAT_JSON) {
		MEM_ADD_COLUMNS(table, { "false_cost", NULL, CELL_COUNT },
				{ "true_cost", NULL, CELL_COUNT }, { "fields", NULL, CELL_JSON },
				{ "threads", NULL, CELL_JSON }, { "accesses", NULL, CELL_JSON });
		return;
	}
	MEM_ADD_COLUMNS(table, { NULL, "SHARING", CELL_TEXT, STYLE_YELLOW });
	add_access_columns(table);
}

size_t mem_sharing(struct table *table, const struct mem_report *report)
{
	size_t count = report->profile->shared_lines.count,
	       shown = smaller(count, report->shared_limit);
	struct shared_line line;
	struct line_rows rows = { report, &line };

	*table = (struct table){ 0 };
	add_columns(table, report);
	for (size_t i = 0; i < shown; i++) {
		sharing_judge(report->profile->shared_lines.items[i].history, &line, &rows.touches);
		VECTOR_SORT(&rows.touches, compare_touches);
		(report->format == FORMAT_JSON ? add_nested : add_flat)(table, &rows);
	}
	VECTOR_DEINIT(&rows.touches);
	return count - shown;
}
