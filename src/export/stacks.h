// The chosen calls as a profile: sums for each stack, over all threads.
#pragma once

#include "export/call_tree.h"
#include "export/job.h"

// Every stack is written whole, so without a limit a deep recursion's output would be quadratic.
#define STACKS_MAX_DEPTH 1000

#define NO_MODULE UINT32_MAX // of a placeholder

// A stack's frames are numbers below this count: the trace's functions, then the placeholders.
size_t stacks_frame_count(const struct trace *trace);
const struct trace_function *stacks_frame(const struct trace *trace, size_t frame);

// Visits each stack as one record of the output. If any was cut, tells the user and returns the
// same words, which the caller frees. Otherwise returns NULL.
char *stacks_visit(struct export_job *job, stack_visitor *visit, void *context);
