// Open addressing with linear probing, at most half full.
#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

#define LEAST_CAPACITY 16

// Keys are often aligned addresses or packed pairs, so every bit must reach the low ones.
static size_t home_of(const struct map *map, uint64_t key)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = (key ^ key >> 32) * golden_ratio;

	hash = (hash ^ hash >> 32) * golden_ratio;
	return (hash >> 32) & (map->capacity - 1);
}

// Returns the key's entry, or the free one where it belongs.
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t slot = home_of(map, key);

	while (map->entries[slot].used && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return &map->entries[slot];
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : LEAST_CAPACITY;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.entries[i].used)
			*probe(map, old.entries[i].key) = old.entries[i];
	}
	free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;

	struct map_entry *entry = probe(map, key);

	return entry->used ? &entry->value : NULL;
}

uint64_t *map_insert(struct map *map, uint64_t key)
{
	uint64_t *value = map_find(map, key);

	if (value)
		return value;
	if (map->count >= map->capacity / 2)
		grow(map);

	struct map_entry *entry = probe(map, key);

	*entry = (struct map_entry){ .key = key, .used = true };
	map->count++;
	return &entry->value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_find(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(probe(map, key) - map->entries);

	// Moves back each later entry whose search would otherwise stop at the hole.
	for (size_t slot = (hole + 1) & mask; map->entries[slot].used; slot = (slot + 1) & mask) {
		size_t from_home = (slot - home_of(map, map->entries[slot].key)) & mask;

		if (from_home >= ((slot - hole) & mask)) {
			map->entries[hole] = map->entries[slot];
			hole = slot;
		}
	}
	map->entries[hole] = (struct map_entry){ 0 };
	map->count--;
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
