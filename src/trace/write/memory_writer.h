// Writes sampled accesses to memory, and what they refer to.
#pragma once

#include "trace/memory.h"
#include "trace/write/writer.h"

// Each of these four returns the new entry's number, counting from 0. Strings are copied.
uint32_t trace_writer_add_sampler(struct trace_writer *writer, const struct trace_sampler *sampler);
uint32_t trace_writer_add_site(struct trace_writer *writer, const struct trace_site *site);
uint32_t trace_writer_add_object(struct trace_writer *writer, const struct trace_object *object);
uint32_t trace_writer_add_field(struct trace_writer *writer, const struct trace_field *field);

// A thread's times never decrease; the file gets times that are clamped so.
void trace_writer_add_memory(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			     const struct memory_access *access);
