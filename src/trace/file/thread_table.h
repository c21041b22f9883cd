// Sorts chunks and notes by thread, and keeps the trace's totals in step with them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "trace/file/storage.h"

// Keeps only the threads' chunks that make sense, and completes the catalog for them.
void thread_table_build(struct trace *trace);

// The one before it in its stream, or NULL.
const struct chunk *chunk_previous(const struct trace *trace, const struct chunk *chunk);

// How many events were in chunks that are missing right before this one.
uint64_t chunk_missing_before(const struct trace *trace, const struct chunk *chunk);

// Whether it goes on where a chunk ended that is not known to be bad.
bool chunk_continues(const struct trace *trace, const struct chunk *chunk);

// Takes over `flaw`, and counts the chunk's events as lost.
void chunk_condemn(struct trace *trace, struct chunk *chunk, struct error *flaw);
