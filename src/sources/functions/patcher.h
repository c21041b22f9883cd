// Brings a process's patches into line with the files that it has mapped. It runs at exec, and
// whenever the loader has changed something, and only ever patches code that has not run yet. For
// an attach it does all but that last step.
//
// What has been done is noted inside the process (struct module_notes). The notes also carry the
// orders to map and unmap memory for stubs, after which `patcher_update` must run again.
#pragma once

#include "sources/functions/notes.h"

typedef VECTOR(struct error *) error_list;

// How far it takes each new file.
enum patch_stage {
	PATCH_PLACES,
	PATCH_STUBS,
	PATCH_CODE,
};

struct patcher {
	enum patch_stage stage;
	bool is_attaching; // so the loader may be halfway through a file
	struct modules *modules;
	const struct process_memory *memory;
	uint64_t home;
	uint32_t key_offset;
	struct module *executable; // at exec or attach, else NULL
	uint64_t executable_inode; // as its mappings give it

	note_list notes;
	error_list failures; // one for each file that is left unpatched
};

// Plans the files that are new, and adds their notes. It needs no home.
void patcher_note_files(struct patcher *patcher, const struct mappings *mappings);

// Leaves the notes both in `notes` and in the process.
struct error *patcher_update(struct patcher *patcher);

struct error *patcher_store_notes(const struct patcher *patcher);
void patcher_deinit(struct patcher *patcher);
