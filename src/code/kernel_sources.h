// Chooses the files from which a recorded kernel's names and code come.
#pragma once

#include "code/candidates.h"
#include "symbols/kernel/code.h"

// A kallsyms of the recorded build.
struct kernel_listing {
	struct kernel_symbols *symbols; // NULL if there is none
	uint64_t shift;                 // from its addresses to those that ran
	bool is_live;                   // it is the running kernel's
	bool is_of_boot;          // that was recorded, so its modules and BPF programs hold too
	const char *kcore_folder; // where its code is, or NULL
};

struct kernel_sources {
	const struct code_roots *roots;
	char *build_id, *release, *anchor; // as recorded, or NULL
	uint64_t anchor_address;

	struct kernel_listing listing;
	struct error *live_fault; // why the running kernel could not be read, or NULL

	// Set when a vmlinux is used.
	char *vmlinux_path;
	bool vmlinux_is_unchecked, vmlinux_is_unplaced;
	bool code_is_as_built;
};

void kernel_sources_record(struct kernel_sources *sources, const struct recorded_kernel *recorded);
void kernel_sources_deinit(struct kernel_sources *sources);

// As `code_finder_check`. It changes nothing, so it may come at any time.
struct error *kernel_sources_check(const struct kernel_sources *sources);

// Fills in `listing`. It comes before the next two.
void kernel_sources_find_listing(struct kernel_sources *sources);

// The kernel's own symbols from a vmlinux, where they are to be preferred to the listing; or NULL.
struct kernel_symbols *kernel_sources_vmlinux_symbols(struct kernel_sources *sources);

struct error *kernel_sources_open_code(struct kernel_sources *sources, struct kernel_code **code);
