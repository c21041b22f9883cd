// Enters objects in the trace, once for each kind, module and name.
#pragma once

#include "base/text_set.h"
#include "trace/write/memory_writer.h"

struct object_table {
	struct trace_writer *writer;
	struct text_set keys;
	VECTOR(uint32_t) numbers; // one for each key
};

uint32_t object_table_number(struct object_table *table, const struct trace_object *object);
void object_table_deinit(struct object_table *table);
