// Writes one file's stubs and patches into a process.
#pragma once

#include "probe/home.h"
#include "sources/functions/modules.h"
#include "sources/functions/rewrite.h"

// A file as one process has loaded it.
struct code_site {
	const struct process_memory *memory;
	const struct module_note *note;
	struct module *module;
};

// Of the memory that a note must have for its `stubs`.
uint64_t stub_region_size(const struct module *module);

// Writes the stubs and the undo log, and leaves the file's code alone.
struct error *write_stubs(const struct code_site *site, uint64_t home, uint32_t key_offset);

// Prepares to patch the functions that are on, and to unpatch the others. `stacks` is as for
// `rewrite_commit`.
struct error *prepare_patches(const struct code_site *site, const struct site_numbers *sites,
			      const struct thread_stacks *stacks, struct rewrite *rewrite);

// Frees what the two above keep in the module to be quicker next time.
void forget_placement(struct module *module);
