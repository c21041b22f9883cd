// What the parts of `weft mem` share.
#pragma once

#include "analysis/memory/ranking.h"
#include "cli/table.h"

enum mem_view {
	MEM_OBJECTS,
	MEM_FUNCTIONS,
	MEM_LINES,
	MEM_LEVELS,
	MEM_NUMA,
	MEM_SHARING,
	MEM_OVERVIEW,
};

struct mem_report {
	const struct trace *trace;
	const struct memory_profile *profile;
	enum mem_view view;
	enum table_format format;
	uint64_t limit;        // of the rows of each ranking
	uint64_t shared_limit; // of shared lines, in its place
	uint64_t part_limit;   // of an object's fields, and a shared line's accesses
};

static inline bool mem_shows(const struct mem_report *report, enum mem_view view)
{
	return report->view == view || report->view == MEM_OVERVIEW;
}

// Each initialises `table` for the report's format, and returns how many rows the limit left out.
typedef size_t mem_table_maker(struct table *table, const struct mem_report *report);
mem_table_maker mem_objects, mem_functions, mem_lines, mem_levels, mem_latencies, mem_numa,
	mem_sharing;

// Why the trace cannot tell of a thing, or NULL if it can.
typedef const char *mem_obstacle(const struct memory_profile *profile);
mem_obstacle mem_why_no_objects, mem_why_no_levels, mem_why_no_latency, mem_why_no_tlb,
	mem_why_no_numa, mem_why_no_sharing;

// What a reader must know to take the numbers rightly, in sentences. The caller frees each.
typedef VECTOR(char *) mem_notes;
mem_notes mem_collect_notes(const struct mem_report *report);
void mem_notes_deinit(mem_notes *notes);

void mem_print_text(const struct mem_report *report, const struct screen *screen);
void mem_print_json(const struct mem_report *report, FILE *out);
