// Brings runs of a process's code from one known state into another, and moves the threads that
// would otherwise go on in the middle of what it writes.
#pragma once

#include "base/map.h"
#include "process/thread_stacks.h"

struct code_change {
	uint64_t address;
	const uint8_t *wanted, *other; // each byte must be as one of them has it
	const uint8_t *island;         // whichever of the two is an island's jump, or NULL
	uint32_t size;
};

struct code_span {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

struct rewrite {
	VECTOR(struct code_change) changes; // neighbours are read and written together
	struct map moves;                   // from where a thread may be, to where it then goes on
	VECTOR(uint8_t *) copies;
	VECTOR(struct code_span) spans; // that differ
};

void rewrite_deinit(struct rewrite *rewrite);

// Only reads. It adds a move for each island that is in place.
struct error *rewrite_prepare(struct rewrite *rewrite, const struct process_memory *memory);

// `stacks` are those of the paused process, or NULL if no thread can have run this code yet.
struct error *rewrite_commit(const struct rewrite *rewrite, const struct process_memory *memory,
			     struct thread_stacks *stacks);
