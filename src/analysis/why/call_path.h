// A path of calls, outermost first, and the ways to come by one.
#pragma once

#include "analysis/why/path_tree.h"
#include "syscalls/describe.h"
#include "trace/reader.h"

struct call_path {
	VECTOR(struct path_step) steps;
};

void call_path_init_to_node(struct call_path *path, const struct path_tree *tree, uint32_t node);

// Where a thread was at a moment, whatever the selection hides.
void call_path_init_at(struct call_path *path, struct trace *trace, uint32_t thread,
		       uint64_t time_ns);

void call_path_deinit(struct call_path *path);

// The result lies in the trace, or in `room`.
const char *path_step_name(struct path_step step, const struct trace *trace,
			   struct syscall_name *room);

// Whether it ends in a function of the kernel.
bool call_path_is_in_kernel(const struct call_path *path, const struct trace *trace);
