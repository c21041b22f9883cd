// Fills a trace's catalog and notes from its catalog chunks.
#pragma once

#include <stdint.h>

#include "trace/file/storage.h"

struct error *catalog_read_chunk(struct trace *trace, const struct chunk *chunk);

// Comes after the last chunk.
void catalog_finish(struct trace *trace);
