// Says which source line made an access, and which data it touched. The names go into the trace
// as it is written, so that they outlast the program, its files and a flight recorder's window.
// One thread uses it, and tells it everything in time order.
#pragma once

#include "code/catalog.h"
#include "code/map.h"
#include "memory/names/allocation.h"
#include "trace/memory.h"

// All three must outlast it. Data is found in the same mappings as code, and in those that
// were given to `code_map_add_data`.
struct memory_namer *memory_namer_create(struct trace_writer *writer, struct code_map *map,
					 struct code_catalog *catalog);
void memory_namer_destroy(struct memory_namer *namer);
DEFINE_AUTO_DESTROY(memory_namer)

struct memory_task {
	int32_t pid, tid; // or -1
	const char *name;
	uint64_t stack_pointer; // its user one at that moment, or 0 if that is unknown
};

// Sets `site`, `object`, `field` and `offset`.
void memory_namer_name(struct memory_namer *namer, const struct memory_task *task, uint64_t time_ns,
		       struct memory_access *access);

// A child of fork has its parent's blocks, and exec or exit ends them.
void memory_namer_fork(struct memory_namer *namer, int32_t parent_pid, int32_t pid);
void memory_namer_end_program(struct memory_namer *namer, int32_t pid);

// A block replaces any that it overlaps. `return_address` is that of the call to the allocator.
void memory_namer_allocate(struct memory_namer *namer, int32_t pid, uint64_t time_ns,
			   uint64_t address, uint64_t size, uint64_t return_address);
void memory_namer_free(struct memory_namer *namer, int32_t pid, uint64_t address);

// The same for what a listener heard. A release that comes late spares a newer block.
void memory_namer_apply(struct memory_namer *namer, const struct allocation *allocation);
