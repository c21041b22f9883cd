// What the dynamic loader reads. It needs no section headers.
#pragma once

#include <elf.h>

#include "symbols/elf/elf_file.h"

// A word that the loader rewrites.
struct relocation {
	uint64_t address;
	uint64_t value; // before the load bias; 0 if another file decides it
};

struct relocations {
	VECTOR(struct relocation) list;
};

bool dynamic_value(struct elf_file *file, int64_t tag, uint64_t *value);

// The number of dynamic symbols, which only the hash tables tell.
uint64_t dynamic_symbol_count(struct elf_file *file);

bool dynamic_has_text_relocations(struct elf_file *file);

// Adds those whose first byte lies in `range`, in no order.
void relocations_find(struct relocations *found, struct elf_file *file, struct address_range range);

// Adds the address of each exported symbol, whatever its type, as if the loader relocated it.
void exported_addresses_find(struct relocations *found, struct elf_file *file);

void relocations_deinit(struct relocations *relocations);
