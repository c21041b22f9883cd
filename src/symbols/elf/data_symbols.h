// The symbols that name a file's variables and constants, for any CPU.
#pragma once

#include "symbols/elf/elf_file.h"

struct data_symbol {
	uint64_t start, end;
	const char *name; // lasts as long as the file; it may end in "@VERSION"
};

struct data_symbols {
	VECTOR(struct data_symbol) list; // in address order, and never overlapping
};

// From .symtab, the file's own or its debug file's, and from .dynsym. Of aliases the plainest name
// is kept. Thread-local variables and symbols without a size are left out.
void data_symbols_init(struct data_symbols *symbols, struct elf_file *file);
void data_symbols_deinit(struct data_symbols *symbols);

// Between symbols, it gives the gap with no name.
struct data_symbol data_symbols_find(const struct data_symbols *symbols, uint64_t address);
