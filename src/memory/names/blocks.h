// The live blocks of a heap, which never overlap. All zeroes is the empty index.
#pragma once

#include <stdint.h>

#include "base/vector.h"

struct block {
	uint64_t start, end;
	uint64_t time_ns; // when it was made
	uint32_t call_site;
};

struct block_index {
	VECTOR(struct shelf) shelves; // in address order
};

// It replaces any that it overlaps. It must not be empty.
void block_index_add(struct block_index *index, struct block block);

// Removes the block that starts at `start`, unless it was made after `time_ns`.
void block_index_remove(struct block_index *index, uint64_t start, uint64_t time_ns);

// The block that holds `address`, or NULL. It lasts until the next change.
const struct block *block_index_find(const struct block_index *index, uint64_t address);

// The two share their memory until either changes.
struct block_index block_index_copy(const struct block_index *index);

// The bytes that it holds.
size_t block_index_footprint(const struct block_index *index);

void block_index_deinit(struct block_index *index);
