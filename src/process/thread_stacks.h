// Copies of a paused program's stacks, and every place at which one of its threads will go on: the
// instruction that each is at, and those that signals have interrupted beneath their handlers.
#pragma once

#include "base/buffer.h"
#include "process/mappings.h"
#include "process/pause.h"
#include "process/process_memory.h"

struct stack_copy {
	uint64_t address;
	struct buffer bytes;
};

struct resumption {
	uint64_t pc, sp;
	struct paused_thread *thread; // or NULL for a signal frame
	uint64_t saved_at;            // in the signal frame
};

struct thread_stacks {
	VECTOR(struct stack_copy) copies;
	VECTOR(struct resumption) resumptions;
};

struct error *thread_stacks_init(struct thread_stacks *stacks, struct pause *pause,
				 const struct process_memory *memory,
				 const struct mappings *mappings);
void thread_stacks_deinit(struct thread_stacks *stacks);

// Looks through all private memory too, for handlers that have switched to another stack. It gives
// up, and returns false, past 64 MiB in use or 2 GiB mapped.
bool thread_stacks_search_everywhere(struct thread_stacks *stacks,
				     const struct process_memory *memory,
				     const struct mappings *mappings);

// These copies outlast the pause. False if none holds the word.
bool thread_stacks_read(const struct thread_stacks *stacks, uint64_t address, uint64_t *word);

struct error *resumption_move(struct resumption *resumption, const struct process_memory *memory,
			      uint64_t pc);
