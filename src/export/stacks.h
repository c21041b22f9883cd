// The chosen calls or samples as a profile: sums for each stack, over all threads.
#pragma once

#include "export/call_tree.h"
#include "export/job.h"

// Every stack is written whole, so without a limit a deep recursion's output would be quadratic.
#define STACKS_MAX_DEPTH 1000
#define STACKS_MAX_NODES 500000 // about 60 MB

#define NO_MODULE UINT32_MAX // of a placeholder or a system call

// Numbers a stack's frames: the trace's functions, the placeholders, and then system calls as they
// are met. All zeroes but for `trace` is the start.
struct stack_frames {
	const struct trace *trace;
	VECTOR(struct trace_function) syscalls;
	struct map syscall_frames; // by ABI and number
};

size_t stack_frames_count(const struct stack_frames *frames);
const struct trace_function *stack_frames_at(const struct stack_frames *frames, size_t frame);
void stack_frames_deinit(struct stack_frames *frames);

// Visits each stack as one record of the output. If any was cut, tells the user and returns the
// same words, which the caller frees. Otherwise returns NULL.
char *stacks_visit(struct export_job *job, struct stack_frames *frames, stack_visitor *visit,
		   void *context);

// Likewise for the stacks of samples, apart for each counter. None is cut.
void sample_stacks_visit(struct export_job *job, stack_visitor *visit, void *context);
