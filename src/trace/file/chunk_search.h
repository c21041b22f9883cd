// Finds a file's chunks: from its index, or by scanning where that is missing or unsound.
#pragma once

#include "trace/reader.h"

// Fills the storage's `chunks` in file order. Those not marked bad lie inside the file and do not
// overlap, so reading them all is linear in its size.
void trace_find_chunks(struct trace *trace);
