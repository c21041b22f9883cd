// Names the probes in the trace, each when it is first hit, and packs their values.
#pragma once

#include "base/map.h"
#include "sources/probes/choice.h"
#include "sources/probes/records.h"
#include "trace/write/writer.h"

#define NOT_NAMED UINT32_MAX

struct probe_catalog {
	struct trace_writer *writer;
	const struct probe_choice *choice;
	uint32_t *functions;    // the trace's number for each probe, or NOT_NAMED
	uint32_t *modules;      // and for each of the kernel's modules
	uint64_t *last_parents; // of each probe, which are named already
	struct map named_symbols;
	uint64_t counts[TRACING_KINDS];
};

// Lists the modules, and the functions that are not fully traced.
void probe_catalog_init(struct probe_catalog *catalog, struct trace_writer *writer,
			const struct probe_choice *choice);
void probe_catalog_deinit(struct probe_catalog *catalog);

uint32_t probe_catalog_add_function(struct probe_catalog *catalog, uint32_t number);

static inline uint32_t probe_catalog_function(struct probe_catalog *catalog, uint32_t probe)
{
	return catalog->functions[probe] != NOT_NAMED ? catalog->functions[probe]
						      : probe_catalog_add_function(catalog, probe);
}

// Names the code that a call returns to. False if that is a tracer's and not the caller's.
bool probe_catalog_name_parent(struct probe_catalog *catalog, uint32_t probe, uint64_t parent_ip);

void pack_arguments(struct buffer *values, const struct kernel_probe *probe,
		    const struct probe_values_record *record);
void pack_result(struct buffer *values, const struct kernel_probe *probe, uint64_t bits);
