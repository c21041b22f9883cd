// Finds the files that hold another's symbols and DWARF.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_contents.h"

// Returns hex, which the caller frees, or NULL.
char *build_id_of(Elf *elf);

// The separate debug file, sought once, by build id and then by .gnu_debuglink. NULL if none fits.
Elf *debug_file_of(struct elf_file *file);

// The file to which dwz moved what several files' DWARF has in common.
bool debug_file_open_shared(struct debug_file *shared, const struct elf_file *file, Dwarf *dwarf);

void debug_file_deinit(struct debug_file *debug);
