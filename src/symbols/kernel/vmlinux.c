#include "symbols/kernel/vmlinux.h"

#include <inttypes.h>

#include "base/memory.h"
#include "symbols/elf/debug_file.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/table.h"

#define KERNEL_HALF (UINT64_C(1) << 63)
#define SYMBOL_TABLE_SIZE_MAX (UINT64_C(256) << 20)
#define WHERE_TO_FIND                                                                              \
	"name the vmlinux from the kernel's build or its debug package, "                          \
	"such as /usr/lib/debug/boot/vmlinux-RELEASE"

struct elf_symbols {
	const Elf64_Sym *entries;
	const char *names;
	size_t count, names_size;
};

static struct error *unfit(const struct vmlinux *image, const char *fault)
{
	return error_remedy(error_new("%s %s", image->path, fault), WHERE_TO_FIND);
}

static struct error *read_code_sections(struct vmlinux *image, uint64_t file_size)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return unfit(image, "is damaged: a section's header cannot be read");
		if (!(header.sh_flags & SHF_EXECINSTR) || !header.sh_size ||
		    header.sh_addr < KERNEL_HALF)
			continue;

		bool has_bytes = header.sh_type != SHT_NOBITS;

		if (has_bytes &&
		    (header.sh_offset > file_size || header.sh_size > file_size - header.sh_offset))
			return unfit(image, "is cut short");
		VECTOR_PUSH(&image->code, (struct vmlinux_section){ header.sh_addr, header.sh_size,
								    header.sh_offset, has_bytes });
	}
	return image->code.count ? NULL
				 : unfit(image, "is not a kernel: it has no code at a kernel's "
						"addresses");
}

static struct error *read_layout(struct vmlinux *image)
{
	struct stat status;
	GElf_Ehdr header;

	if (fstat(image->fd, &status))
		return error_errno("cannot read %s", image->path);

	uint64_t size = (uint64_t)status.st_size;

	elf_version(EV_CURRENT);
	image->elf = elf_begin(image->fd, ELF_C_READ, NULL);
	if (!image->elf || !gelf_getehdr(image->elf, &header))
		return unfit(image, "is not an ELF file; a vmlinuz is compressed, and will not do");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return unfit(image, "is not a 64-bit little-endian kernel");
	if (header.e_shoff > size || header.e_shnum * sizeof(Elf64_Shdr) > size - header.e_shoff)
		return unfit(image, "is cut short");
	image->machine = header.e_machine;
	TRY(read_code_sections(image, size));
	image->build_id = build_id_of(image->elf);
	return NULL;
}

struct error *vmlinux_open(const char *path, struct vmlinux **image)
{
	int fd;

	TRY(kernel_file_open(path, &fd));
	return vmlinux_adopt(fd, path, image);
}

struct error *vmlinux_adopt(int fd, const char *path, struct vmlinux **image)
{
	AUTO_DESTROY(vmlinux) struct vmlinux *opened = NEW(struct vmlinux);

	opened->path = xstrdup(path);
	opened->fd = fd;
	TRY(read_layout(opened));
	*image = TAKE(opened);
	return NULL;
}

void vmlinux_destroy(struct vmlinux *image)
{
	elf_end(image->elf);
	cleanup_close(&image->fd);
	VECTOR_DEINIT(&image->code);
	free(image->build_id);
	free(image->path);
	free(image);
}

struct error *vmlinux_check_build_id(const struct vmlinux *image, const char *build_id)
{
	if (!build_id || !image->build_id || build_id_matches(build_id, image->build_id))
		return NULL;
	return error_remedy(error_new("%s is another kernel: its build id is %s, not %s",
				      image->path, image->build_id, build_id),
			    WHERE_TO_FIND);
}

static Elf_Data *data_of(Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
	if (!section || !gelf_getshdr(section, header) || header->sh_type != type ||
	    (header->sh_flags & SHF_COMPRESSED) || header->sh_size > SYMBOL_TABLE_SIZE_MAX)
		return NULL;
	return elf_getdata(section, NULL);
}

static struct error *read_symbols(const struct vmlinux *image, struct elf_symbols *table)
{
	Elf_Scn *section = elf_section_named(image->elf, ".symtab");
	GElf_Shdr header;

	if (!section)
		return unfit(image, "is stripped of its symbols");

	Elf_Data *entries = data_of(section, SHT_SYMTAB, &header);
	Elf_Data *names =
		entries ? data_of(elf_getscn(image->elf, header.sh_link), SHT_STRTAB, &header)
			: NULL;

	if (!names || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
		return unfit(image, "has a symbol table that is damaged, or over 256 MiB");
	*table = (struct elf_symbols){ entries->d_buf, names->d_buf,
				       entries->d_size / sizeof(Elf64_Sym), names->d_size };
	return NULL;
}

// The rest are files, sections, constants and per-CPU variables, which KASLR does not move.
static bool has_address(const struct elf_symbols *table, const Elf64_Sym *entry)
{
	return ELF64_ST_TYPE(entry->st_info) <= STT_FUNC && entry->st_shndx != SHN_UNDEF &&
	       entry->st_shndx < SHN_LORESERVE && entry->st_value >= KERNEL_HALF &&
	       entry->st_name < table->names_size && table->names[entry->st_name];
}

static struct error *find_address(const struct vmlinux *image, const char *name, uint64_t *address)
{
	Elf_Scn *text = elf_section_named(image->elf, ".text");
	struct elf_symbols table = { 0 };
	GElf_Shdr header;

	if (image->machine == EM_X86_64 && !elf_section_named(image->elf, ".symtab") &&
	    (strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0) && text &&
	    gelf_getshdr(text, &header)) {
		*address = header.sh_addr;
		return NULL;
	}
	TRY(read_symbols(image, &table));
	*address = 0;
	for (size_t i = 0; i < table.count; i++) {
		const Elf64_Sym *entry = &table.entries[i];

		if (!has_address(&table, entry) || strcmp(table.names + entry->st_name, name) != 0)
			continue;
		if (*address && *address != entry->st_value)
			return error_new("%s has several symbols called %s", image->path, name);
		*address = entry->st_value;
	}
	return *address ? NULL
			: error_remedy(error_new("%s has no symbol %s", image->path, name),
				       WHERE_TO_FIND);
}

struct error *vmlinux_find_offset(const struct vmlinux *image, const char *symbol, uint64_t address,
				  uint64_t *offset)
{
	uint64_t linked = 0;

	if (!address)
		return error_remedy(error_new("cannot place %s: the kernel hid the address of %s",
					      image->path, symbol),
				    "record again as root, with kernel.kptr_restrict at 0 or 1");
	TRY(find_address(image, symbol, &linked));
	*offset = address - linked;
	return vmlinux_check_offset(image, *offset);
}

struct error *vmlinux_check_offset(const struct vmlinux *image, uint64_t offset)
{
	bool fits = offset % KERNEL_PAGE_SIZE == 0;

	VECTOR_FOR_EACH(section, &image->code) {
		uint64_t start = section->address + offset;

		fits &= start >= KERNEL_HALF && start < KERNEL_ADDRESS_LIMIT &&
			section->size <= KERNEL_ADDRESS_LIMIT - start;
	}
	if (fits)
		return NULL;
	return error_remedy(
		error_new("%s cannot have run at an offset of %#" PRIx64, image->path, offset),
		"name the vmlinux of the kernel that ran, and its KASLR offset");
}

static bool is_in_code(const struct vmlinux *image, const Elf64_Sym *entry)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(image->elf, entry->st_shndx), &header) &&
	       (header.sh_flags & SHF_EXECINSTR);
}

struct error *kernel_symbols_from_vmlinux(const struct vmlinux *image, uint64_t offset,
					  struct kernel_symbols **symbols)
{
	struct elf_symbols source = { 0 };

	TRY(vmlinux_check_offset(image, offset));
	TRY(read_symbols(image, &source));

	struct kernel_symbols *table = kernel_table_new();

	buffer_put(&table->details->names, source.names, source.names_size);
	for (size_t i = 0; i < source.count; i++) {
		const Elf64_Sym *entry = &source.entries[i];

		if (has_address(&source, entry))
			kernel_table_add(table, 0,
					 (const char *)table->details->names.bytes + entry->st_name,
					 entry->st_value + offset, entry->st_size,
					 is_in_code(image, entry));
	}
	kernel_table_finish(table);
	*symbols = table;
	return NULL;
}
