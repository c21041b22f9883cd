// What lay at a process's data addresses: a mapping, and the program or library that it is part of.
#pragma once

#include "code/map.h"

struct data_place {
	uint64_t start, end; // as they ran; all that follows holds for every address between them

	// The program, library or kernel that loads the address, or NULL. Its executable mapping is
	// enough to know that.
	struct code_image *image;
	uint64_t bias; // an address as it ran, less this, is the image's
	bool is_bss;

	const char *path;   // of the file, or a name such as "//anon"; NULL if nothing is known
	uint64_t file_base; // an address less this is its offset in the file
	bool is_anonymous;

	uint32_t mapping; // differs between any two that were recorded; 0 if none was
	uint64_t mapping_start, mapping_end;
};

// As `code_map_epoch`, but every mapping ends one.
struct code_epoch data_epoch(const struct code_map *map, int32_t pid, uint64_t time_ns);

// It changes whenever any process's epochs do.
uint32_t data_epochs_version(const struct code_map *map);

struct data_place data_place_find(struct code_map *map, int32_t pid, uint64_t time_ns,
				  uint64_t address);
