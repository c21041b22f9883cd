#include "sources/functions/patcher.h"

#include <elf.h>
#include <string.h>

#include "base/memory.h"
#include "sources/functions/code_writer.h"
#include "sources/functions/undo_log.h"

#define NO_MODULE UINT32_MAX

static uint64_t module_end(const struct module *module, uint64_t base)
{
	const struct elf_segment *last = VECTOR_LAST(&module->elf->segments);

	return page_up(module_load_bias(module, base) + last->address + last->memory_size);
}

static bool in_reserve(const struct patcher *patcher, uint64_t address)
{
	return in_stub_reserve(patcher->home, address);
}

struct error *patcher_store_notes(const struct patcher *patcher)
{
	return notes_store(&patcher->notes, patcher->memory, patcher->home);
}

static void forget_unloaded(struct patcher *patcher, const struct mappings *mappings)
{
	size_t kept = 0;

	VECTOR_FOR_EACH(note, &patcher->notes) {
		if (note->state != MODULE_WANTS_UNMAP && !note_is_loaded(note, mappings))
			note->state = note_owns_memory(note, patcher->home) ? MODULE_WANTS_UNMAP
									    : MODULE_FREE;
		if (note->state != MODULE_FREE)
			patcher->notes.items[kept++] = *note;
	}
	patcher->notes.count = kept;
}

static void give_up(struct patcher *patcher, struct module_note *note, struct error *why)
{
	note->state = MODULE_DONE;
	VECTOR_PUSH(&patcher->failures, why);
}

static uint64_t place_in_reserve(const struct patcher *patcher, const struct module_note *note)
{
	uint64_t start = patcher->home + HOME_OFFSET(stub_reserve);

	VECTOR_FOR_EACH(other, &patcher->notes)
		if (in_reserve(patcher, other->stubs) && other->stubs + other->stubs_size > start)
			start = other->stubs + other->stubs_size;

	uint64_t end = start + note->stubs_size;

	return in_reserve(patcher, end - 1) && within_jump_reach(note->base, note->end, start, end)
		       ? start
		       : 0;
}

static void place_stubs(struct patcher *patcher, struct module_note *note,
			const struct module *module, struct mappings *mappings)
{
	note->stubs = 0;
	note->stubs_size = (uint32_t)stub_region_size(module);
	if ((note->stubs = place_in_reserve(patcher, note)))
		note->state = MODULE_MAPPED;
	else if (note->attempts++ < STUB_MAP_ATTEMPTS &&
		 (note->stubs =
			  mappings_reserve_near(mappings, note->base, note->end, note->stubs_size)))
		note->state = MODULE_WANTS_MAP;
	else
		give_up(patcher, note,
			error_new("no memory for stubs can be mapped near %s", module->elf->path));
}

static void tell_of_own_code(const struct patcher *patcher, const struct module_note *note)
{
	address_ranges *ranges = patcher->modules->own_code;

	if (!ranges)
		return;
	VECTOR_PUSH(ranges,
		    (struct address_range){ patcher->home, patcher->home + HOME_OFFSET(state) });
	VECTOR_PUSH(ranges, (struct address_range){ note->stubs, note->stubs + note->stubs_size });
}

static void add_stubs(struct patcher *patcher, struct module_note *note, struct module *module)
{
	const struct code_site site = { patcher->memory, note, module };
	bool is_placed = note->stubs_size == stub_region_size(module) &&
			 within_jump_reach(note->base, module_end(module, note->base), note->stubs,
					   note->stubs + note->stubs_size);
	struct error *error = is_placed ? write_stubs(&site, patcher->home, patcher->key_offset)
					: error_new("its stubs are out of reach");

	if (is_placed)
		tell_of_own_code(patcher, note);
	note->state = MODULE_DONE;
	note->undo_size = error ? 0 : (uint32_t)undo_log_size(module->plan);
	if (error)
		give_up(patcher, note, error_context(error, "cannot patch %s", module->elf->path));
}

// The note goes in first, so that no patch is ever without its undo log.
static void add_patches(struct patcher *patcher, struct module_note *note, struct module *module)
{
	const struct code_site site = { patcher->memory, note, module };
	CLEANUP(rewrite_deinit) struct rewrite rewrite = { 0 };
	struct error *error = prepare_patches(&site, &patcher->modules->sites, NULL, &rewrite);

	if (error)
		note->undo_size = 0;
	else
		error = patcher_store_notes(patcher)
				?: rewrite_commit(&rewrite, patcher->memory, NULL);
	if (error)
		give_up(patcher, note, error_context(error, "cannot patch %s", module->elf->path));
	if (!patcher->modules->sites.tally)
		forget_placement(module);
}

// A program may map a library's file for its own ends. Only the loader's layout is patched.
static bool loaded_at(const struct module *module, const struct mapping *first,
		      const struct mappings *mappings)
{
	VECTOR_FOR_EACH(segment, &module->elf->segments) {
		uint64_t address = module_load_bias(module, first->start) + segment->address;
		const struct mapping *mapping = mappings_find(mappings, address);

		if (segment->executable && segment->file_size &&
		    (!mapping || !mapping->executable || mapping->shared ||
		     mapping->inode != first->inode ||
		     mapping->offset + (address - mapping->start) != segment->offset))
			return false;
	}
	return true;
}

static bool is_noted(const struct patcher *patcher, const struct mapping *mapping)
{
	VECTOR_FOR_EACH(note, &patcher->notes)
		if (note->state != MODULE_WANTS_UNMAP && note->inode == mapping->inode &&
		    mapping->start >= note->base && mapping->start < note->end)
			return true;
	return false;
}

static bool holds_elf_header(const struct patcher *patcher, uint64_t address)
{
	char magic[SELFMAG] = "";

	error_free(process_memory_read(patcher->memory, address, magic, sizeof(magic)));
	return memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static void note_file(struct patcher *patcher, const struct mapping *first,
		      const struct mappings *mappings)
{
	struct module_note *note = VECTOR_PUSH(
		&patcher->notes, (struct module_note){ first->start, first->end, first->inode,
						       .module = NO_MODULE, .state = MODULE_DONE });
	struct module *module = patcher->executable;

	if (!module || first->inode != patcher->executable_inode) {
		if (!holds_elf_header(patcher, first->start))
			return;
		struct error *error =
			modules_open(patcher->modules, patcher->memory->tid, first, false, &module);

		if (error) {
			give_up(patcher, note, error);
			return;
		}
	}
	if (!loaded_at(module, first, mappings)) {
		patcher->notes.count -= patcher->is_attaching;
		return;
	}
	note->end = module_end(module, first->start);
	note->module = module->number;
	if (module->plan->stub_size)
		note->state = MODULE_UNPLACED;
}

void patcher_note_files(struct patcher *patcher, const struct mappings *mappings)
{
	VECTOR_FOR_EACH(mapping, &mappings->list) {
		if (!mappings_starts_code_file(mappings, mapping) || is_noted(patcher, mapping))
			continue;
		if (patcher->notes.count == MODULE_LIMIT) {
			VECTOR_PUSH(&patcher->failures,
				    error_new("%s is past the limit of %d libraries", mapping->path,
					      MODULE_LIMIT));
			break;
		}
		note_file(patcher, mapping, mappings);
	}
}

struct error *patcher_update(struct patcher *patcher)
{
	CLEANUP(mappings_deinit) struct mappings mappings;

	TRY(mappings_init(&mappings, patcher->memory->tid));
	if (!mappings.list.count)
		return error_new("thread %d has ended", patcher->memory->tid);
	TRY(notes_load(&patcher->notes, patcher->memory, patcher->home));
	forget_unloaded(patcher, &mappings);
	patcher_note_files(patcher, &mappings);
	VECTOR_FOR_EACH(note, &patcher->notes) {
		if (note->module >= patcher->modules->list.count)
			continue;
		struct module *module = patcher->modules->list.items[note->module];

		if (note->state == MODULE_UNPLACED)
			place_stubs(patcher, note, module, &mappings);
		if (note->state != MODULE_MAPPED || patcher->stage == PATCH_PLACES)
			continue;
		add_stubs(patcher, note, module);
		if (note->undo_size && patcher->stage == PATCH_CODE)
			add_patches(patcher, note, module);
	}
	return patcher_store_notes(patcher);
}

void patcher_deinit(struct patcher *patcher)
{
	VECTOR_FOR_EACH(failure, &patcher->failures)
		error_free(*failure);
	VECTOR_DEINIT(&patcher->failures);
	note_list_deinit(&patcher->notes);
}
