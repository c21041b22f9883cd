// Enters functions and their modules in a trace's catalog as they are first needed.
#pragma once

#include "base/cleanup.h"
#include "code/image.h"
#include "trace/write/writer.h"

// For one thread at a time, as the writer is.
struct code_catalog *code_catalog_create(struct trace_writer *writer);
void code_catalog_destroy(struct code_catalog *catalog);
DEFINE_AUTO_DESTROY(code_catalog)

// The function's number in the trace.
uint32_t code_catalog_number(struct code_catalog *catalog, const struct code_function *function);

// Lets another thread get ready for the next `code_catalog_locate`, as functions are entered.
void code_catalog_read_ahead(struct code_catalog *catalog);

// Adds the source file and line of each function entered since the last call. It can be slow.
void code_catalog_locate(struct code_catalog *catalog);
