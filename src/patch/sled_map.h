// The table in which clang's XRay lists the room that it left in each function.
#pragma once

#include "symbols/elf/elf_file.h"

enum sled_kind {
	SLED_ENTRY,
	SLED_EXIT,
	SLED_TAIL,
};

struct sled {
	uint64_t function, address; // both are in the file's code, but nothing more is checked
	enum sled_kind kind;
};

struct sled_map {
	VECTOR(struct sled) list; // by function and then by address, without repeats
};

struct error *sled_map_init(struct sled_map *map, struct elf_file *file);
void sled_map_deinit(struct sled_map *map);

// Returns the number of the function's sleds, and the first of them.
size_t sled_map_find(const struct sled_map *map, uint64_t function, const struct sled **first);
