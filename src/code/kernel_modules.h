// The kernel's modules: those that a recording lists, and those that a kallsyms does.
#pragma once

#include "code/kernel_sources.h"
#include "code/spans.h"

struct loaded_module {
	struct code_module module;
	uint64_t start, end; // as recorded, or 0; since Linux 6.4 the end is only a bound
	bool has_names;
	bool is_unchecked; // they come from a file for which no build id was recorded
	const char *fault; // why its file gave none
	char *absence;     // made when first asked for
};

struct loaded_modules {
	VECTOR(struct loaded_module *) list;
	// By the listing's index. NULL for the kernel, and where another lay when it was recorded.
	VECTOR(struct loaded_module *) listed;
};

// Past the limit of 8192, no more are taken.
void loaded_modules_record(struct loaded_modules *modules, const struct recorded_file *file,
			   uint64_t start, uint64_t end);
void loaded_modules_deinit(struct loaded_modules *modules);

// Fills in `listed`.
void loaded_modules_match(struct loaded_modules *modules, const struct kernel_listing *listing);

// Adds the functions of those that the listing lacks, from their files.
void loaded_modules_read_files(struct loaded_modules *modules, const struct code_roots *roots,
			       struct span_table *spans);

// The recorded one that holds `address`, or NULL.
struct loaded_module *loaded_modules_find(const struct loaded_modules *modules, uint64_t address);
