// Finds the files that hold another's symbols and DWARF.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/elf_contents.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define PERF_BUILD_ID_DIGITS 40

// These two return hex, which the caller frees, or NULL.
char *build_id_text(const uint8_t *id, ssize_t size);
char *build_id_of(Elf *elf);

// Whether `actual`, which may be NULL, is the id that a recording gives. An older perf pads a short
// id with zeroes, and any perf cuts a long one, to 20 bytes.
bool build_id_matches(const char *recorded, const char *actual);

// The separate debug file, sought once: inside the program's root by build id and by
// .gnu_debuglink, and then in weft's own root by build id. NULL if none fits.
Elf *debug_file_installed(struct elf_file *file);

// Takes over `fd`, which may be -1, as the debug file if it fits. It comes before any search.
bool debug_file_offer(struct elf_file *file, int fd);

// The installed one, or else what a debuginfod server has.
Elf *debug_file_of(struct elf_file *file);

// The file to which dwz moved what several files' DWARF has in common.
bool debug_file_open_shared(struct debug_file *shared, const struct elf_file *file, Dwarf *dwarf);

void debug_file_deinit(struct debug_file *debug);
