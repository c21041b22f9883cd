// The runs of code that .eh_frame describes. Stripping a file leaves them.
#pragma once

#include "base/cursor.h"
#include "symbols/elf/elf_file.h"

// DW_CFA instructions, which last as long as the file.
struct unwind_rules {
	const uint8_t *bytes;
	size_t size;
};

struct unwind_entry {
	uint64_t start, end;
	uint64_t lsda; // the table of its landing pads, or 0
	struct unwind_rules initial_rules, rules;
	uint8_t code_alignment;
	int8_t data_alignment;
	bool signal_frame;
	bool starts_in_frame; // so it is jumped to, like a .cold part, and never called
};

struct unwind_table {
	VECTOR(struct unwind_entry) entries; // in address order, all within the file's code
	VECTOR(struct unwind_entry) linkage; // the few that are not: the PLT's
};

struct error *unwind_table_init(struct unwind_table *table, struct elf_file *file);
void unwind_table_deinit(struct unwind_table *table);

// The number of entries that start at or before `address`.
size_t unwind_table_rank(const struct unwind_table *table, uint64_t address);

// The entry that covers `address`, or NULL.
const struct unwind_entry *unwind_table_find(const struct unwind_table *table, uint64_t address);
