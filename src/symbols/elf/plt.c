// Linkers lay stubs out in many ways, but each jumps through a slot, whose relocation names it.
#include "symbols/elf/plt.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "symbols/elf/dynamic.h"

enum {
	SHORT_STUB_SIZE = 8,
	STUB_SIZE = 16,
	JUMP_SIZE = 6,
};

// A short stub is a jump, with or without `bnd`, and a no-op.
static uint64_t stub_size(const uint8_t *code, uint64_t left)
{
	if (left >= SHORT_STUB_SIZE && code[7] == 0x90 &&
	    ((memcmp(code, "\xff\x25", 2) == 0 && code[6] == 0x66) ||
	     memcmp(code, "\xf2\xff\x25", 3) == 0))
		return SHORT_STUB_SIZE;
	return smaller(left, STUB_SIZE);
}

// Notes each slot that the last stub may jump through. A false one has no relocation.
static void note_slots(const struct plt_stubs *stubs, const uint8_t *code, struct map *stub_of_slot)
{
	const struct plt_stub *stub = VECTOR_LAST(&stubs->list);
	int32_t distance;

	for (uint64_t at = 0; at + JUMP_SIZE <= stub->size; at++) {
		if (memcmp(code + at, "\xff\x25", 2) != 0)
			continue;
		memcpy(&distance, code + at + 2, sizeof(distance));
		*map_insert(stub_of_slot, stub->address + at + JUMP_SIZE + (uint64_t)distance) =
			stubs->list.count - 1;
	}
}

static const uint8_t *section_bytes(struct elf_file *file, const char *name,
				    struct address_range *range)
{
	return elf_file_loaded_section(file, name, range)
		       ? elf_file_bytes(file, range->start, range->end - range->start)
		       : NULL;
}

static void add_stubs(struct plt_stubs *stubs, struct elf_file *file, const char *section,
		      struct map *stub_of_slot)
{
	struct address_range range;
	const uint8_t *code = section_bytes(file, section, &range);

	for (uint64_t size; code && range.start < range.end; range.start += size, code += size) {
		size = stub_size(code, range.end - range.start);
		VECTOR_PUSH(&stubs->list, (struct plt_stub){ range.start, size });
		note_slots(stubs, code, stub_of_slot);
	}
}

struct dynamic_names {
	uint64_t symbols, size;
	const char *text; // NULL if there are none
};

static struct dynamic_names dynamic_names_of(struct elf_file *file)
{
	struct dynamic_names names = { 0 };
	uint64_t address;

	if (dynamic_value(file, DT_SYMTAB, &names.symbols) &&
	    dynamic_value(file, DT_STRTAB, &address) &&
	    dynamic_value(file, DT_STRSZ, &names.size) && names.size)
		names.text = (const char *)elf_file_bytes(file, address, names.size);
	if (names.text && names.text[names.size - 1])
		names.text = NULL;
	return names;
}

static const char *symbol_name(struct elf_file *file, const struct dynamic_names *names,
			       uint64_t index)
{
	Elf64_Sym symbol;
	const uint8_t *entry =
		elf_file_bytes(file, names->symbols + index * sizeof(symbol), sizeof(symbol));

	if (!entry || !names->text)
		return NULL;
	memcpy(&symbol, entry, sizeof(symbol));
	return symbol.st_name < names->size && names->text[symbol.st_name]
		       ? names->text + symbol.st_name
		       : NULL;
}

static void name_stubs(struct plt_stubs *stubs, struct elf_file *file, const char *section,
		       uint64_t skipped, const struct map *stub_of_slot)
{
	struct address_range range;
	Elf64_Rela entry;

	if (!stubs->list.count || !elf_file_loaded_section(file, section, &range))
		return;
	uint64_t count = (range.end - range.start) / sizeof(entry);
	const struct dynamic_names names = dynamic_names_of(file);

	for (uint64_t i = skipped; i < count; i++) {
		const uint8_t *bytes =
			elf_file_bytes(file, range.start + i * sizeof(entry), sizeof(entry));

		if (!bytes)
			return;
		memcpy(&entry, bytes, sizeof(entry));
		const uint64_t *index = map_find(stub_of_slot, entry.r_offset);

		if (index && ELF64_R_TYPE(entry.r_info) == R_X86_64_IRELATIVE)
			stubs->list.items[*index].resolver = (uint64_t)entry.r_addend;
		else if (index)
			stubs->list.items[*index].target =
				symbol_name(file, &names, ELF64_R_SYM(entry.r_info));
	}
}

void plt_stubs_init(struct plt_stubs *stubs, struct elf_file *file)
{
	static const char *const sections[] = { ".plt", ".plt.got", ".plt.sec", ".plt.bnd",
						".iplt" };
	CLEANUP(map_deinit) struct map stub_of_slot = { 0 };
	uint64_t relative = 0; // these come first, are many, and name nothing

	*stubs = (struct plt_stubs){ 0 };
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		add_stubs(stubs, file, sections[i], &stub_of_slot);
	dynamic_value(file, DT_RELACOUNT, &relative);
	name_stubs(stubs, file, ".rela.plt", 0, &stub_of_slot);
	name_stubs(stubs, file, ".rela.dyn", relative, &stub_of_slot);
}

void plt_stubs_deinit(struct plt_stubs *stubs)
{
	VECTOR_DEINIT(&stubs->list);
}
