// What a program's allocator did, as the function source reports it.
#pragma once

#include <stdint.h>

enum allocation_kind {
	ALLOCATION_MADE,
	ALLOCATION_FREED,
	// Some of the process's calls were not seen, so any of its blocks may be gone. With a pid
	// of -1 that holds for all processes.
	ALLOCATIONS_MISSED,
};

struct allocation {
	enum allocation_kind kind;
	int32_t pid;
	uint64_t time_ns;
	uint64_t address;
	uint64_t size, return_address; // of a block that was made
};

// It hears the threads one after another, so times may fall.
struct allocation_listener {
	void (*take)(void *context, const struct allocation *allocation);
	void *context;
};
