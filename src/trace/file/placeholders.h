// Stands in for the entries of a catalog that were lost, within what the file's size allows.
#pragma once

#include "trace/file/storage.h"

// Takes from the memory that the catalog may still use.
struct error *catalog_spend(struct trace *trace, uint64_t cost);

// Each extends a list to `count` entries.
struct error *catalog_cover_modules(struct trace *trace, uint64_t count);
struct error *catalog_cover_functions(struct trace *trace, uint64_t count);
struct error *catalog_cover_threads(struct trace *trace, uint64_t count);
struct error *catalog_cover_counters(struct trace *trace, uint64_t count);
struct error *catalog_cover_samplers(struct trace *trace, uint64_t count);
struct error *catalog_cover_sites(struct trace *trace, uint64_t count);
struct error *catalog_cover_objects(struct trace *trace, uint64_t count);
struct error *catalog_cover_fields(struct trace *trace, uint64_t count);
struct error *catalog_cover_accesses(struct trace *trace, const struct chunk_header *header);

// Gives lost sites a function, and lost functions a module.
void catalog_adopt_placeholders(struct trace *trace);
