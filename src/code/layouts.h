// A layout gives each address a value. A change makes a new layout and leaves the old one, and the
// two share all but a logarithmic part of their memory.
#pragma once

#include <stdint.h>

#include "base/vector.h"

// A layout is a number. This one gives 0 for every address.
#define EMPTY_LAYOUT 0

// All zeroes is a store that holds only the empty layout.
struct layouts {
	VECTOR(struct layout_node) nodes;
	size_t kept; // nodes before this index never change
	uint64_t random;
};

struct layout_run {
	uint64_t start, end;
	uint32_t value;
};

// Returns `layout` with the run's addresses set to its value. It spoils `layout` itself, unless
// `layouts_keep` was called since that was made.
uint32_t layouts_assign(struct layouts *layouts, uint32_t layout, struct layout_run run);
void layouts_keep(struct layouts *layouts);

struct layout_run layouts_find(const struct layouts *layouts, uint32_t layout, uint64_t address);

// Moves the layouts that are still wanted to a new store, in which they share as they did.
struct layouts_move {
	const struct layouts *from;
	struct layouts to;
	uint32_t *moved; // one for each node of `from`, at first 0
	uint32_t (*new_value)(struct layouts_move *move, uint32_t value); // of any but 0
};

uint32_t layouts_move(struct layouts_move *move, uint32_t layout);

void layouts_deinit(struct layouts *layouts);
