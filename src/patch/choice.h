// Applies -F and -N to the functions of one file.
#pragma once

#include "patch/plan.h"
#include "symbols/elf/symbol_table.h"

struct chooser {
	const struct function_choice *choice;
	// Those that are for this file.
	VECTOR(const struct pattern *) included, excluded, with_values;
	VECTOR(const struct function_trigger *) triggers;
	bool takes_all;
	bool has_xray_runtime; // which only a pattern chooses
	bool takes_allocators; // the choice does, and the file has some
	// Of the function last offered.
	struct allocator_role allocator;
	bool wants_values, is_named;
	uint64_t trigger_ns;
	bool *pattern_matched;
};

// Needs the plan's `has_sleds`, and fills its `pattern_matched` as functions are offered.
void chooser_init(struct chooser *chooser, const struct function_choice *choice,
		  const struct elf_file *file, bool is_executable, struct patch_plan *plan);
void chooser_deinit(struct chooser *chooser);

// Looks for allocators among the symbols, if the choice takes them.
void chooser_seek_allocators(struct chooser *chooser, const struct symbol_table *symbols);

bool chooser_may_take_any(const struct chooser *chooser);

// A function is matched by any of its names.
bool chooser_takes(struct chooser *chooser, const struct symbol *names, size_t count);
bool chooser_excludes(const struct chooser *chooser, const struct symbol *names, size_t count);
