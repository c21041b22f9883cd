// The recorder's notes on the files in a process, which it keeps in that process. The program can
// write to them, so they are trusted only with that process's own memory.
#pragma once

#include "probe/home.h"
#include "process/mappings.h"
#include "process/process_memory.h"
#include "sources/functions/modules.h"

typedef VECTOR(struct module_note) note_list;

void note_list_deinit(note_list *notes);

struct error *notes_load(note_list *notes, const struct process_memory *memory, uint64_t home);
struct error *notes_store(const note_list *notes, const struct process_memory *memory,
			  uint64_t home);

// Where the process has the note's `stubs`.
uint64_t note_stubs_field(const note_list *notes, const struct module_note *note, uint64_t home);

bool in_stub_reserve(uint64_t home, uint64_t address);

// Whether its stubs have a mapping of their own.
bool note_owns_memory(const struct module_note *note, uint64_t home);

bool note_is_loaded(const struct module_note *note, const struct mappings *mappings);

// Whether its file is still loaded, and has stubs to which it may be patched.
bool note_has_patches(const struct module_note *note, const struct mappings *mappings);

// That file, or NULL.
struct module *note_patched_module(const struct module_note *note, const struct modules *modules,
				   const struct mappings *mappings);
