// What `weft info` knows of a trace, as tables. Each function initialises `table`.
#pragma once

#include "cli/table.h"
#include "trace/reader.h"

// What the options common to all readers leave of the trace.
struct selected_totals {
	bool known; // false if they leave all
	uint64_t events, calls, syscalls, samples, accesses;
};

// Neither counts what stands for interrupts.
uint64_t info_process_count(const struct trace *trace);
uint64_t info_thread_count(const struct trace *trace);

// This and the tables need a trace that is verified.
uint64_t info_truncated_stacks(const struct trace *trace);

// One row.
void info_summary(struct table *table, const struct trace *trace,
		  const struct selected_totals *selected);

void info_threads(struct table *table, const struct trace *trace);
void info_counters(struct table *table, const struct trace *trace);
void info_samplers(struct table *table, const struct trace *trace);
void info_modules(struct table *table, const struct trace *trace);

// In these two, times count from `origin_ns`.
void info_partial_functions(struct table *table, const struct trace *trace, uint64_t origin_ns);
void info_gaps(struct table *table, const struct trace *trace, uint64_t origin_ns);

// A row for each function that is entry-only or skipped, in order of reason.
void info_omissions(struct table *table, const struct trace *trace);

// A row for each reason among those, the commonest first.
void info_omission_reasons(struct table *table, const struct trace *trace);
