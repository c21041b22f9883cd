// The columns and cells that the tables of `weft mem` have in common.
#pragma once

#include "cli/mem/report.h"

void mem_add_columns(struct table *table, const struct column *columns, size_t count);
#define MEM_ADD_COLUMNS(table, ...)                                                                \
	mem_add_columns(table, (const struct column[]){ __VA_ARGS__ },                             \
			sizeof((const struct column[]){ __VA_ARGS__ }) / sizeof(struct column))

// The share of the whole cost, the cost and the samples.
void mem_add_cost_columns(struct table *table, const struct mem_report *report);
void mem_add_cost(struct table *table, const struct mem_report *report, struct memory_cost cost);

// Those, and what else a tally knows.
void mem_add_tally_columns(struct table *table, const struct mem_report *report);
void mem_add_tally(struct table *table, const struct mem_report *report,
		   const struct memory_tally *tally);

// In percent; it is unknown if `whole` is 0.
void mem_add_share(struct table *table, uint64_t part, uint64_t whole);

// Takes over `text`.
void mem_add_own_text(struct table *table, char *text);

// "gather" or "[unknown]@libc.so.6", and "gather (memory.c:24)". The caller frees the result.
char *mem_function_text(const struct trace *trace, uint32_t number);
char *mem_site_text(const struct trace *trace, uint32_t number);
