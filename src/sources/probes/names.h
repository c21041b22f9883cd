// What the names of the kernel's symbols say, and how they are matched.
#pragma once

#include <stddef.h>

#include "symbols/kernel/symbols.h"

// False for data, a function's cold part or padding, and marks such as _stext.
bool kernel_symbol_is_function(const struct kernel_symbol *symbol);

// A clone, such as NAME.isra.0, matches by its whole name and by its base.
bool kernel_name_matches(const char *glob, const char *name);

// - and _ are alike. NULL matches every module.
bool kernel_module_matches(const char *glob, const char *module);

// A key for maps.
uint64_t kernel_name_hash(const char *name);

// The symbols that share an address, for VECTOR_FOR_EACH.
struct aliases {
	const struct kernel_symbol *items;
	size_t count;
};

struct aliases kernel_symbol_aliases(const struct kernel_symbols *symbols,
				     const struct kernel_symbol *symbol);
