// Enters an ELF file's functions in a table of spans. The table keeps its own copy of the names.
#pragma once

#include "code/spans.h"
#include "symbols/elf_outline.h"

// From symbols, unwind entries and the PLT.
void file_symbols_add(struct span_table *table, struct elf_file *file,
		      const struct unwind_table *unwind, const struct code_module *module);

// From symbols alone, `shift` above their own addresses.
void file_symbols_add_outline(struct span_table *table, const struct elf_outline *outline,
			      const struct code_module *module, uint64_t shift);
