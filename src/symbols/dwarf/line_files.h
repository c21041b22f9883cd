// The file names at the head of a DWARF line table. libdw yields them only after running the whole
// line program, which for one large unit costs several times all the rest of a look-up.
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct line_sections {
	struct cursor lines, line_strings, strings;
};

struct line_file {
	const char *name; // or NULL
	uint64_t folder;
};

struct line_files {
	VECTOR(struct line_file) folders, files;
};

// `unit_folder` is where the unit was compiled, or NULL. Names point into the sections.
struct error *line_files_init(struct line_files *table, const struct line_sections *sections,
			      uint64_t offset, const char *unit_folder);
void line_files_deinit(struct line_files *table);

// Returns a path, which the caller frees, or NULL if there is no such file.
char *line_files_path(const struct line_files *table, uint64_t index);
