// The little that naming addresses takes, from any ELF file: one for another CPU, one of debug
// information alone, or a kernel's module.
#pragma once

#include "symbols/elf/symbol_table.h"

struct elf_outline {
	char *build_id;     // hex, or NULL
	bool is_x86_64;     // and 64-bit
	bool is_debug_only; // its code was left out
	bool has_symtab;
	// With the offsets that they had before any code was left out.
	VECTOR(struct elf_segment) segments;
	struct Elf *elf;
};

// NULL if it is no ELF file. `fd` stays the caller's, and must outlive the outline.
struct elf_outline *elf_outline_create(int fd);
void elf_outline_destroy(struct elf_outline *outline);
DEFINE_AUTO_DESTROY(elf_outline)

typedef VECTOR(struct address_range) address_ranges;

// Adds the functions of .symtab, or else of .dynsym, and the sections of code in the file's order.
// Names last as long as the outline. In a kernel's module, addresses count from the start of its
// loaded text.
void elf_outline_add_symbols(const struct elf_outline *outline, struct symbol_table *table,
			     address_ranges *code);
