#include "sources/functions/notes.h"

#define NOTES_ADDRESS(home, member) ((home) + HOME_OFFSET(state.modules.member))

void note_list_deinit(note_list *notes)
{
	VECTOR_DEINIT(notes);
}

struct error *notes_load(note_list *notes, const struct process_memory *memory, uint64_t home)
{
	uint64_t count;

	notes->count = 0;
	TRY(process_memory_read(memory, NOTES_ADDRESS(home, count), &count, sizeof(count)));
	if (count > MODULE_LIMIT)
		return error_new("the program has overwritten weft's list of its libraries");
	VECTOR_RESERVE(notes, count + 1);
	TRY(process_memory_read(memory, NOTES_ADDRESS(home, items), notes->items,
				count * sizeof(struct module_note)));
	notes->count = count;
	return NULL;
}

struct error *notes_store(const note_list *notes, const struct process_memory *memory,
			  uint64_t home)
{
	uint64_t count = notes->count;

	TRY(process_memory_write(memory, NOTES_ADDRESS(home, items), notes->items,
				 count * sizeof(struct module_note)));
	return process_memory_write(memory, NOTES_ADDRESS(home, count), &count, sizeof(count));
}

uint64_t note_stubs_field(const note_list *notes, const struct module_note *note, uint64_t home)
{
	return NOTES_ADDRESS(home, items) + (size_t)(note - notes->items) * sizeof(*note) +
	       offsetof(struct module_note, stubs);
}

bool in_stub_reserve(uint64_t home, uint64_t address)
{
	return address - (home + HOME_OFFSET(stub_reserve)) < STUB_RESERVE_SIZE;
}

bool note_owns_memory(const struct module_note *note, uint64_t home)
{
	bool is_mapped = note->state == MODULE_DONE || note->state == MODULE_MAPPED ||
			 note->state == MODULE_WANTS_UNMAP;

	// It holds what mmap or munmap returned.
	return is_mapped && (int64_t)note->stubs > 0 && !in_stub_reserve(home, note->stubs);
}

bool note_is_loaded(const struct module_note *note, const struct mappings *mappings)
{
	const struct mapping *mapping = mappings_find(mappings, note->base);

	return mapping && mapping->inode == note->inode;
}

bool note_has_patches(const struct module_note *note, const struct mappings *mappings)
{
	return note->state == MODULE_DONE && note->stubs && note->undo_size &&
	       note_is_loaded(note, mappings);
}

struct module *note_patched_module(const struct module_note *note, const struct modules *modules,
				   const struct mappings *mappings)
{
	return note_has_patches(note, mappings) && note->module < modules->list.count
		       ? modules->list.items[note->module]
		       : NULL;
}
