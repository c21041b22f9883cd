// Enters the source lines of sampled instructions in the trace.
#pragma once

#include "base/text_set.h"
#include "code/catalog.h"
#include "memory/names/address_table.h"

struct site_table {
	struct trace_writer *writer;
	struct code_catalog *catalog;
	struct address_table addresses; // whose values are sites
	struct text_set keys;
	VECTOR(uint32_t) numbers; // one for each key
};

uint32_t site_table_number(struct site_table *table, const struct moment *moment, uint64_t ip);
void site_table_deinit(struct site_table *table);
