// Code that the kernel made as it ran, such as BPF programs. Only the records can name it.
#pragma once

#include "perf/record.h"
#include "trace/write/writer.h"

struct perf_ksymbol {
	uint64_t address, size;
	char *name;
	uint32_t function; // in the trace, if it `is_entered`
	bool is_entered;
};

// All zeroes is the empty table.
struct perf_ksymbols {
	VECTOR(struct perf_ksymbol) list; // those that are there now, in address order
	uint32_t module;
	bool has_module;
};

void perf_ksymbols_deinit(struct perf_ksymbols *ksymbols);
void perf_ksymbols_take(struct perf_ksymbols *ksymbols, const struct perf_record *record);

// Gives the trace's number for the one at `address`. False if there is none.
bool perf_ksymbols_name(struct perf_ksymbols *ksymbols, struct trace_writer *writer,
			uint64_t address, uint32_t *function);
