// A file's functions, gathered from its symbols and its unwind information.
#pragma once

#include "symbols/elf/symbol_table.h"
#include "symbols/unwind/eh_frame.h"

struct function {
	uint64_t address;
	uint64_t size;                     // 0 if nothing tells
	const struct symbol *names;        // the best known first, without versions
	size_t name_count;                 // 0 for a nameless function
	const struct unwind_entry *unwind; // or NULL
	bool is_part;                      // of another function, as a .cold part is
};

struct function_table {
	VECTOR(struct function) list; // in address order
	VECTOR(struct symbol) names;
	VECTOR(char *) unversioned_names;
};

// `entries` are more addresses, in order, at which functions start. `unwind` must outlive the
// table.
void function_table_init(struct function_table *table, const struct symbol_table *symbols,
			 const struct unwind_table *unwind, const uint64_t *entries,
			 size_t entry_count);
void function_table_deinit(struct function_table *table);

// The function or part that starts at or covers `address`, or NULL.
const struct function *function_table_find(const struct function_table *table, uint64_t address);

// For the name of a .cold part, the length of its function's name. Otherwise 0.
size_t cold_name_stem(const char *name);
