// Reads the probes' ring, and gives each hit to the stack of its thread or its interrupt.
#pragma once

#include "sources/kernel/tasks.h"
#include "sources/probes/call_stack.h"

struct hit_reader {
	struct probe_ring *ring;
	struct probe_writing *writing;
	struct kernel_tasks *tasks;
	VECTOR(struct probe_stack *) stacks;
	struct map by_sender, by_thread; // to stacks
	struct probe_stack *recent;
	uint64_t tail, reported_lost;
	uint64_t strays; // hits of threads that had already ended
};

void hit_reader_deinit(struct hit_reader *reader);

// Reads the hits up to that time. If it `must_finish`, it waits a little for one that is half
// written.
void hit_reader_read(struct hit_reader *reader, uint64_t kernel_ns, bool must_finish);

// NULL if the thread has hit no probe.
struct probe_stack *hit_reader_stack(const struct hit_reader *reader, uint32_t thread);

// Frees the stack of a thread that has ended.
void hit_reader_forget(struct hit_reader *reader, struct probe_stack *stack);

// Counts the lost hits that no thread has reported. It is the last call.
void hit_reader_report_losses(const struct hit_reader *reader, uint64_t time_ns);
