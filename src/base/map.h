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

// The first entry in use from `slot` on, or NULL.
static inline struct map_entry *map_entry_from(const struct map *map, size_t slot)
{
	while (slot < map->capacity && !map->entries[slot].used)
		slot++;
	return slot < map->capacity ? &map->entries[slot] : NULL;
}

// In no particular order. The body must not insert or remove.
#define MAP_FOR_EACH(entry, map)                                                                   \
	for (struct map_entry * (entry) = map_entry_from(map, 0); (entry);                         \
	     (entry) = map_entry_from(map, (size_t)((entry) - (map)->entries) + 1))
