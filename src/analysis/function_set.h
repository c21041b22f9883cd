// Which of a trace's functions some patterns name.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "trace/reader.h"

// Returns a flag for each of the trace's functions: whether any GLOB[@MODULE] of `patterns` matches
// it. The caller frees the result.
bool *function_set_create(const struct trace *trace, const char *const *patterns, size_t count);

bool pattern_names_a_function(const struct trace *trace, const char *text);

// The first function that GLOB[@MODULE] matches among those traced as `tracing`, or NULL.
const struct trace_omission *pattern_find_omission(const struct trace *trace, const char *text,
						   enum tracing tracing);

// For a pattern that names no function that was called. Returns an error if it names a skipped
// function or a system call in the trace, and otherwise NULL.
struct error *pattern_explain_absence(struct trace *trace, const char *text);
