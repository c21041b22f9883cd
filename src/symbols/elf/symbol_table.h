// The symbols that name a file's functions.
#pragma once

#include "symbols/elf/elf_file.h"

enum symbol_binding {
	SYMBOL_GLOBAL,
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_RESOLVER, // it names the function that this one picks at load time
};

struct symbol {
	const char *name; // lasts as long as the file; it may end in "@VERSION"
	uint64_t address, size;
	enum symbol_binding binding;
	uint32_t unit; // the same for the local symbols of one source file, and otherwise 0
};

struct symbol_table {
	VECTOR(struct symbol) list; // in no order; a symbol may be there twice
};

enum symbol_scope {
	SYMBOLS_EXPORTED, // the dynamic symbols alone, which are cheap
	SYMBOLS_AT_HAND,  // also .symtab: the file's own, its debug file's, or its MiniDebugInfo's
	SYMBOLS_ALL,      // the same, from a debuginfod server if need be
};

// Symbols that are damaged, or that lie outside the file's code, are left out.
void symbol_table_init(struct symbol_table *table, struct elf_file *file, enum symbol_scope scope);
void symbol_table_deinit(struct symbol_table *table);

// From a symbol's st_info.
enum symbol_binding symbol_binding_of(uint8_t info);
