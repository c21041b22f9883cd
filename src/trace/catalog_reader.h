// Fills a trace's catalog and notes from its catalog chunks.
#pragma once

#include <stdint.h>

#include "trace/storage.h"

struct error *catalog_read_chunk(struct trace *trace, const struct chunk *chunk);

// These two extend the catalog to `count` entries with placeholders for those that were lost.
struct error *catalog_cover_functions(struct trace *trace, uint64_t count);
struct error *catalog_cover_counters(struct trace *trace, uint64_t count);
struct error *catalog_cover_accesses(struct trace *trace, const struct chunk_header *header);
struct error *catalog_cover_threads(struct trace *trace, uint64_t count);

// Puts the placeholder functions into a module of their own.
void catalog_finish(struct trace *trace);
