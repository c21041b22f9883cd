// Where a call was written, when the compiler may have inlined the function that makes it.
#pragma once

#include "symbols/dwarf/source_lines.h"

struct call_place {
	struct source_line line;
	const char
		*inlined; // the symbol or name of the inlined function that has the line, or NULL
};

// The innermost line outside the system's headers, so that a block of a std::vector goes by the
// line that made it grow. `entry` is that of the function which holds `address`.
bool call_place_find(struct elf_file *file, uint64_t entry, uint64_t address,
		     struct call_place *found);
