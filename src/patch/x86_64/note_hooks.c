// Hooks the places where a program uses weft/weft.h. Each has a note that points to its NOP.
#include <elf.h>

#include "patch/planner.h"

enum {
	NOTE_MARK = 1,
	NOTE_SNAPSHOT = 2,
};

struct site_note {
	Elf64_Nhdr header;
	char owner[8];
	int32_t distance; // from this field
};

static bool is_site_note(const struct site_note *note)
{
	return note->header.n_namesz == sizeof("weft") &&
	       note->header.n_descsz == sizeof(note->distance) &&
	       memcmp(note->owner, "weft", sizeof("weft")) == 0;
}

static bool hook_site(struct planner *planner, uint64_t address, enum probe_hook hook)
{
	static const uint8_t nop[JUMP_SIZE] = { 0x0f, 0x1f, 0x44, 0, 0 };
	const struct address_range *code = elf_file_code_at(planner->file, address);
	const uint8_t *bytes = elf_file_bytes(planner->file, address, sizeof(nop));

	if (!code || code->end - address < sizeof(nop) || !bytes ||
	    memcmp(bytes, nop, sizeof(nop)) != 0 ||
	    !site_list_is_free(planner->sites, address, sizeof(nop)))
		return false;
	site_begin(planner->sites, address, sizeof(nop));
	site_add_word(planner->sites, STEP_HOOK, hook);
	site_add_address(planner->sites, STEP_JUMP, address + sizeof(nop));
	return true;
}

void plan_note_hooks(struct planner *planner)
{
	struct address_range notes;
	struct site_note note;

	if (!elf_file_loaded_section(planner->file, ".note.weft", &notes))
		return;
	for (uint64_t at = notes.start; notes.end - at >= sizeof(note); at += sizeof(note)) {
		if (!elf_file_copy(planner->file, at, &note, sizeof(note)) ||
		    !is_site_note(&note)) {
			planner_miss_hook(planner, "a use of weft/weft.h");
			return;
		}
		uint64_t site = at + offsetof(struct site_note, distance) + (uint64_t)note.distance;

		if (note.header.n_type == NOTE_MARK && !hook_site(planner, site, HOOK_MARK))
			planner_miss_hook(planner, "weft_mark");
		if (note.header.n_type == NOTE_SNAPSHOT && !hook_site(planner, site, HOOK_SNAPSHOT))
			planner_miss_hook(planner, "weft_snapshot");
	}
}
