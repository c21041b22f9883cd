// Gives a number to addresses in images, and finds it again from an address as it ran.
#pragma once

#include "base/map.h"
#include "code/map.h"

enum {
	RECENT_BITS = 13
};

struct code_address {
	struct code_image *image; // NULL where nothing was mapped
	uint64_t address;
	const struct code_function *function;
	uint32_t value; // the caller's; it starts as UINT32_MAX
};

// All zeroes is the empty table.
struct address_table {
	VECTOR(struct code_address) list;
	VECTOR(struct map) of_image; // by serial: from an address to its index plus 1
	struct recent_address {
		uint64_t address;
		uint32_t epoch, index;
	} recent[1 << RECENT_BITS];
};

// A process at one time.
struct moment {
	struct code_map *map;
	int32_t pid;
	uint32_t epoch; // of data
	uint64_t time_ns;
};

// Returns its index in the list.
uint32_t address_table_add(struct address_table *table, const struct moment *moment,
			   uint64_t address);

void address_table_deinit(struct address_table *table);
