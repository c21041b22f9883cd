// A hash map from 64-bit keys to 64-bit values. All zeroes is the empty map.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key, value;
	bool used;
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
};

// Returns NULL if the key is absent. Pointers last until the next insertion or removal.
uint64_t *map_find(const struct map *map, uint64_t key);

// Returns the key's value, which starts as 0.
uint64_t *map_insert(struct map *map, uint64_t key);

void map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);
