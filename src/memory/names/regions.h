// The parts of a process's memory that samples have touched, until its mappings next change.
#pragma once

#include "code/data_places.h"
#include "memory/names/address_table.h"
#include "memory/names/objects.h"

struct region {
	struct data_place place;
	uint32_t object; // NO_OBJECT until it is first needed
	bool has_offsets;
	bool may_be_stack; // of a thread other than the first
};

// All zeroes is the empty cache.
struct region_cache {
	uint32_t epoch;
	VECTOR(struct region) list; // by their starts
};

// It lasts until the next call.
struct region *region_cache_find(struct region_cache *cache, const struct moment *moment,
				 uint64_t address);
void region_cache_deinit(struct region_cache *cache);

// Names the access for its mapping, if that is known.
void region_name(struct region *region, struct object_table *objects, struct memory_access *access);
