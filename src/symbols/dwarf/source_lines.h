// Where functions and instructions are in the source, from DWARF in the file or in its separate
// debug file.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/elf/elf_file.h"

struct source_line {
	const char *file; // lasts as long as the elf_file
	uint32_t line;
};

// `address` is a function's entry. Only the compilation unit that holds it is read.
bool source_line_find(struct elf_file *file, uint64_t address, struct source_line *found);

// The line of any instruction. For inlined code it is the innermost.
bool source_line_at(struct elf_file *file, uint64_t address, struct source_line *found);
