// Pairs the entries and returns of one thread, or of one CPU's interrupts.
//
// A kretprobe has few instances, and misses a return when they are all in use. Such a call is found
// out when the stack is seen above it, or its system call has ended. It then ends as unfinished at
// its last event, and a gap counts it.
#pragma once

#include "sources/ledger.h"
#include "sources/probes/catalog.h"

// What all stacks share.
struct probe_writing {
	struct ledger *ledger;
	struct probe_catalog catalog;
	bool *is_on; // for each probe
	struct buffer values;
	uint64_t calls;
};

struct open_probe {
	uint64_t parent_ip, start_ns;
	uint32_t frame, probe;
};

struct probe_stack {
	struct probe_writing *writing;
	uint32_t thread;
	VECTOR(struct open_probe) open;
	uint64_t last_ns;
	// When a system call returned, or 0. The open calls are then over, unless their returns
	// come next.
	uint64_t left_kernel_ns;
	uint64_t sender; // as its records have it
	size_t index;    // among all stacks
};

// Takes an entry or a return.
void probe_stack_take(struct probe_stack *stack, const struct probe_record *record,
		      uint64_t time_ns);

// Ends the innermost calls whose probes are off, and later the others as they become innermost.
void probe_stack_cut(struct probe_stack *stack, uint64_t time_ns);

// Ends every call as unfinished, for a reason that the trace gives elsewhere.
void probe_stack_abandon(struct probe_stack *stack, uint64_t time_ns);

// The same at the end of a thread or of the recording, but it counts the returns that were missed.
void probe_stack_finish(struct probe_stack *stack, uint64_t time_ns, bool has_thread_ended);

void probe_stack_deinit(struct probe_stack *stack);
