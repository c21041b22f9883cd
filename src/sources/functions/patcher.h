// Brings a process's patches into line with the files that it has mapped. It runs at exec, and
// whenever the loader has changed something, and only ever patches code that has not run yet.
//
// What has been done is noted inside the process (struct module_notes). The notes also carry the
// orders to map and unmap memory for stubs, after which `patcher_update` must run again.
#pragma once

#include "probe/home.h"
#include "process/process_memory.h"
#include "sources/functions/modules.h"

typedef VECTOR(struct error *) error_list;

struct patcher {
	struct modules *modules;
	const struct process_memory *memory;
	uint64_t home;
	uint32_t key_offset;
	struct module *executable; // at exec, else NULL
	uint64_t executable_inode; // as its mappings give it

	VECTOR(struct module_note) notes;
	error_list failures; // one for each file that is left unpatched
};

// Leaves the notes both in `notes` and in the process.
struct error *patcher_update(struct patcher *patcher);

struct error *patcher_store_notes(const struct patcher *patcher);
void patcher_deinit(struct patcher *patcher);
