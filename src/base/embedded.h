// Files that are built into the program. A layer's meson.build adds a table of them to `embedded`.
#pragma once

#include <stddef.h>
#include <string.h>

// A table ends with a null name.
struct embedded_file {
	const char *name;
	const char *bytes; // aligned to 64, and followed by a NUL
	size_t size;
};

// NULL if there is none.
static inline const struct embedded_file *embedded_find(const struct embedded_file *table,
							const char *name)
{
	while (table->name && strcmp(table->name, name) != 0)
		table++;
	return table->name ? table : NULL;
}
