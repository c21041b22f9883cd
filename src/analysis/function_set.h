// Which of a trace's functions some patterns name.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "trace/reader.h"

// Returns a flag for each of the trace's functions: whether any GLOB[@MODULE] of `patterns` matches
// it. The caller frees the result.
bool *function_set_create(const struct trace *trace, const char *const *patterns, size_t count);

bool pattern_names_a_function(const struct trace *trace, const char *text);
