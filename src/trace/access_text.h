// Accesses and sampled branches in words, the same in every reader.
#pragma once

#include "base/buffer.h"
#include "trace/memory.h"

// "counters.reads", or "make_table (table.c:31)+8" with an offset in decimal. It is NULL where only
// the address tells what was touched. Both arguments may be NULL. The caller frees the result.
char *access_data_name(const struct trace_object *object, const struct trace_field *field,
		       uint64_t offset);

// "load 0x404040 counters.reads in count_up: dram, 315 cycles". It escapes the names.
void access_put_text(struct buffer *out, const struct memory_access *access,
		     const struct trace_object *object, const struct trace_field *field,
		     const char *printable_function);
