// The DWARF that source_lines.c opens and indexes, for the rest of this folder.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

struct source_index *source_index_of(struct elf_file *file);

// Finds the definition with code that starts at `address`. Only its compilation unit is read.
bool source_index_function(struct source_index *index, uint64_t address, Dwarf_Die *function);

// Use this and not dwarf_attr_integrate, which may open files with weft's own rights. False also
// if the value is in a shared file that was not found.
bool source_index_attribute(const struct source_index *index, Dwarf_Die *die, unsigned name,
			    Dwarf_Attribute *attribute);
