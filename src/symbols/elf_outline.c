#include "symbols/elf_outline.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "symbols/elf/debug_file.h"
#include "symbols/kernel/table.h"

static Elf_Scn *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static bool is_debug_only(Elf *elf)
{
	bool left_out = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		if (header.sh_type != SHT_NOBITS)
			return false;
		left_out = true;
	}
	return left_out;
}

// The first value at or above `least` that equals `like`, modulo `alignment`.
static uint64_t align_like(uint64_t least, uint64_t like, uint64_t alignment)
{
	return least + ((like - least) & (larger(alignment, 1) - 1));
}

// objcopy rewrites a debug file's offsets. Linkers put each segment at the first offset that suits
// its address, and none before the code has a .bss, so the code's can be worked out again.
static void read_segments(struct elf_outline *outline, size_t count)
{
	uint64_t end = 0;
	GElf_Phdr header;

	for (size_t i = 0; i < count && gelf_getphdr(outline->elf, (int)i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (outline->is_debug_only) {
			header.p_offset = align_like(end, header.p_vaddr, header.p_align);
			header.p_filesz = header.p_memsz;
			end = header.p_offset + header.p_filesz;
		}
		VECTOR_PUSH(&outline->segments,
			    (struct elf_segment){ header.p_vaddr, header.p_memsz, header.p_offset,
						  header.p_filesz, header.p_flags & PF_X,
						  header.p_flags & PF_W });
	}
}

struct elf_outline *elf_outline_create(int fd)
{
	AUTO_DESTROY(elf_outline) struct elf_outline *outline = NEW(struct elf_outline);
	GElf_Shdr section;
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	outline->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!outline->elf || !gelf_getehdr(outline->elf, &header))
		return NULL;
	outline->build_id = build_id_of(outline->elf);
	outline->is_x86_64 =
		header.e_machine == EM_X86_64 && header.e_ident[EI_CLASS] == ELFCLASS64;
	outline->is_debug_only = is_debug_only(outline->elf);
	outline->has_symtab = section_of_type(outline->elf, SHT_SYMTAB, &section) != NULL;
	read_segments(outline, header.e_phnum);
	return TAKE(outline);
}

void elf_outline_destroy(struct elf_outline *outline)
{
	elf_end(outline->elf);
	VECTOR_DEINIT(&outline->segments);
	free(outline->build_id);
	free(outline);
}

// Where a section of code lies: what to add to its symbols' values, and where it then ends.
// Any other section ends at 0.
struct placement {
	uint64_t base, end;
};

typedef VECTOR(struct placement) placements;

// The kernel packs a module's code in the order of its sections, but for what it frees after the
// start. It sizes a PLT as it loads the module, so what follows one cannot be placed.
static void place_sections(Elf *elf, bool is_module, placements *places, address_ranges *code)
{
	uint64_t end = 0;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	VECTOR_PUSH(places, (struct placement){ 0 });
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		struct placement *place = VECTOR_PUSH(places, (struct placement){ 0 });

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";

		if (!is_module) {
			*place = (struct placement){ 0, header.sh_addr + header.sh_size };
		} else if (strcmp(name, ".plt") == 0) {
			return;
		} else if (strncmp(name, ".init", strlen(".init")) != 0) {
			place->base = align_like(end, 0, header.sh_addralign);
			end = place->end = place->base + header.sh_size;
		}
		if (place->end)
			VECTOR_PUSH(code, (struct address_range){ place->end - header.sh_size,
								  place->end });
	}
}

static bool names_a_function(const char *name, bool is_module)
{
	return name && *name &&
	       !(is_module && (kernel_name_is_padding(name) || kernel_name_is_module_alias(name)));
}

void elf_outline_add_symbols(const struct elf_outline *outline, struct symbol_table *table,
			     address_ranges *code)
{
	GElf_Shdr header;
	GElf_Ehdr file;
	GElf_Sym entry;
	Elf_Scn *section = section_of_type(outline->elf,
					   outline->has_symtab ? SHT_SYMTAB : SHT_DYNSYM, &header);
	Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
	placements places = { 0 };
	uint32_t unit = 0;

	if (!entries || !gelf_getehdr(outline->elf, &file))
		return;
	place_sections(outline->elf, file.e_type == ET_REL, &places, code);
	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		int type = GELF_ST_TYPE(entry.st_info);

		unit += type == STT_FILE;
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx >= places.count)
			continue;
		const struct placement *place = &places.items[entry.st_shndx];
		const char *name = elf_strptr(outline->elf, header.sh_link, entry.st_name);
		// On 32-bit Arm the lowest bit tells the instruction set.
		uint64_t address = place->base + entry.st_value -
				   (file.e_machine == EM_ARM ? entry.st_value & 1 : 0);

		if (names_a_function(name, file.e_type == ET_REL) && address < place->end &&
		    entry.st_size <= place->end - address)
			VECTOR_PUSH(&table->list,
				    (struct symbol){
					    name, address, entry.st_size,
					    symbol_binding_of(entry.st_info),
					    GELF_ST_BIND(entry.st_info) == STB_LOCAL ? unit : 0 });
	}
	VECTOR_DEINIT(&places);
}
