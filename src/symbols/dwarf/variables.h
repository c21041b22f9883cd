// Finds the DWARF entry of a variable that a symbol names.
#pragma once

#include "symbols/dwarf/die.h"

struct variable {
	struct die die;
	const char *function; // whose static it is, or NULL
};

// `file` must outlast it.
struct variable_index *variable_index_create(struct elf_file *file);
void variable_index_destroy(struct variable_index *index);

// By its definition at `address`. Failing that, by a declaration of `symbol`, as for a library's
// variable that the loader copies into the program. Units are read until it is found.
bool variable_index_find(struct variable_index *index, uint64_t address, const char *symbol,
			 struct variable *found);
