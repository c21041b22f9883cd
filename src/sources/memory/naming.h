// Names a live recording's accesses, with what the function source tells: the program's
// allocations, and where weft's own code lies.
#pragma once

#include "memory/names/allocation_queue.h"
#include "symbols/elf_outline.h"

#define OWN_CODE_TALLY "memory.in_weft"

struct live_naming {
	struct trace_writer *writer;
	struct code_map *map;
	struct memory_namer *namer;
	struct allocation_queue allocations;
	address_ranges own_code;
	uint64_t nearby; // of the next access, as in `struct inference`
};

void live_naming_deinit(struct live_naming *naming);

// It must come before the namer hears of anything at this time.
void live_naming_advance(struct live_naming *naming, uint64_t time_ns);

// False for one that weft's own code made, which is counted.
bool live_naming_name(struct live_naming *naming, const struct memory_task *task, uint64_t time_ns,
		      struct memory_access *access);

bool is_own_code(const address_ranges *own_code, struct code_map *map, int32_t pid,
		 uint64_t time_ns, uint64_t address);
