// The calls that allocate. Each becomes an object only when one of its blocks is sampled.
#pragma once

#include "memory/names/address_table.h"
#include "memory/names/objects.h"

struct call_sites {
	struct address_table addresses; // whose values are objects
	VECTOR(uint64_t) first_sizes;   // one for each of them
};

// Returns the call site's number.
uint32_t call_sites_add(struct call_sites *sites, const struct moment *moment,
			uint64_t return_address, uint64_t size);

uint32_t call_sites_object(struct call_sites *sites, struct object_table *objects, uint32_t site);
void call_sites_deinit(struct call_sites *sites);
