// Tells threads' stacks from other anonymous memory, by where their stack pointers were.
#pragma once

#include "memory/names/namer.h"
#include "memory/names/regions.h"

struct thread_stack {
	uint64_t low;
	char name[32]; // of its thread
	bool is_entered;
	uint32_t object;
};

// One process's. All zeroes knows none.
struct stack_table {
	VECTOR(struct thread_stack) list;
	struct map of_mapping;       // an index plus 1
	struct thread_stack nearest; // the last that was known by nearness alone
};

// Takes note of the task's stack pointer, which must be known.
void stack_table_observe(struct stack_table *table, struct region_cache *regions,
			 const struct moment *moment, const struct memory_task *task);

// The stack that holds the address, or NO_OBJECT. The task must have been observed.
uint32_t stack_table_object(struct stack_table *table, struct object_table *objects,
			    const struct region *region, const struct memory_task *task,
			    uint64_t address);

void stack_table_deinit(struct stack_table *table);
