// The DWARF that source_lines.c opens and indexes, for those who read its entries.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/elf_file.h"

struct source_index *source_index_of(struct elf_file *file);

// Builds the index without a debuginfod server, so that any thread may do it for a file of its own.
// False if a server might have made it better.
bool source_index_prepare(struct elf_file *file);

// The units count from 0. False past the last.
bool source_index_unit(const struct source_index *index, size_t number, Dwarf_Die *root);

// The path of a file in the unit's line table, or NULL. It lasts as long as the index.
const char *source_index_path(struct source_index *index, Dwarf_CU *unit, uint64_t number);

// Finds the definition with code that starts at `address`. Only its compilation unit is read.
bool source_index_function(struct source_index *index, uint64_t address, Dwarf_Die *function);

// Use this and not dwarf_attr_integrate, which may open files with weft's own rights. False also
// if the value is in a shared file that was not found.
bool source_index_attribute(const struct source_index *index, Dwarf_Die *die, unsigned name,
			    Dwarf_Attribute *attribute);
