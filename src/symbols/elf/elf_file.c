#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/dynamic.h"
#include "symbols/elf/elf_contents.h"
#include "symbols/elf/mini_debug.h"

#define ADDRESS_LIMIT (UINT64_C(1) << 56)
#define FILE_SIZE_LIMIT (INT64_C(1) << 38)

static struct error *malformed(const struct elf_file *file, const char *fault)
{
	return error_remedy(error_new("%s is a malformed ELF file: %s", file->path, fault),
			    "build or install it again");
}

static struct error *check_extent(const struct elf_file *file, uint64_t offset, uint64_t size,
				  const char *what)
{
	uint64_t total = (uint64_t)file->contents->status.st_size;

	if (offset <= total && size <= total - offset)
		return NULL;
	return error_remedy(error_new("%s is cut short: it ends before %s does", file->path, what),
			    "build, copy or install it again");
}

static struct error *check_kind(const struct elf_file *file, const Elf64_Ehdr *header)
{
	if (header->e_ident[EI_CLASS] == ELFCLASS32)
		return error_remedy(error_new("%s is a 32-bit program", file->path),
				    "weft traces 64-bit x86-64 code; build it with -m64");
	if (header->e_ident[EI_CLASS] != ELFCLASS64)
		return malformed(file, "its class is unknown");
	if (header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != file->contents->machine)
		return error_remedy(error_new("%s is for another CPU", file->path),
				    "weft traces x86-64 code");
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return error_remedy(
			error_new("%s is neither a program nor a shared library", file->path),
			"name the linked program, not an object file or a core dump");
	return NULL;
}

static struct error *read_header(struct elf_file *file, Elf64_Ehdr *header)
{
	ssize_t got = pread(file->contents->fd, header, sizeof(*header), 0);

	if (got < 0)
		return error_errno("cannot read %s", file->path);
	if (got >= 2 && memcmp(header->e_ident, "#!", 2) == 0)
		return error_remedy(error_new("%s is a script, not an ELF file", file->path),
				    "name its interpreter, or the program that it starts");
	if (got < SELFMAG || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return error_remedy(error_new("%s is not an ELF file", file->path),
				    "name a compiled program or a shared library");
	TRY(check_extent(file, 0, sizeof(*header), "its header"));
	TRY(check_kind(file, header));
	if (header->e_phentsize != sizeof(Elf64_Phdr) ||
	    (header->e_shoff && header->e_shentsize != sizeof(Elf64_Shdr)))
		return malformed(file, "its headers have the wrong size");
	TRY(check_extent(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr),
			 "its table of segments"));
	return check_extent(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr),
			    "its table of sections");
}

static struct error *add_segment(struct elf_file *file, const GElf_Phdr *header)
{
	if (!header->p_memsz)
		return NULL;
	if (header->p_filesz > header->p_memsz || header->p_vaddr >= ADDRESS_LIMIT ||
	    header->p_memsz >= ADDRESS_LIMIT)
		return malformed(file, "a segment has an impossible size or address");
	if (file->segments.count &&
	    header->p_vaddr < VECTOR_LAST(&file->segments)->address +
				      VECTOR_LAST(&file->segments)->memory_size)
		return malformed(file, "its segments overlap or are out of order");
	VECTOR_PUSH(&file->segments, (struct elf_segment){
					     .address = header->p_vaddr,
					     .memory_size = header->p_memsz,
					     .offset = header->p_offset,
					     .file_size = header->p_filesz,
					     .executable = header->p_flags & PF_X,
					     .writable = header->p_flags & PF_W,
				     });
	return NULL;
}

static struct error *read_interpreter(struct elf_file *file, const GElf_Phdr *header)
{
	const char *path =
		(const char *)elf_bytes_at_offset(file, header->p_offset, header->p_filesz);

	if (!path || path[header->p_filesz - 1])
		return malformed(file, "its interpreter's path has no end");
	file->interpreter = path;
	file->for_glibc |= strstr(path, "/ld-linux") != NULL;
	return NULL;
}

static void read_notes(struct elf_file *file, const GElf_Phdr *header)
{
	Elf_Data *data = elf_getdata_rawchunk(file->contents->elf, (int64_t)header->p_offset,
					      header->p_filesz,
					      header->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t next = 0, name_offset, value_offset;
	GElf_Nhdr note;

	while (data && (next = gelf_getnote(data, next, &note, &name_offset, &value_offset))) {
		const char *owner = (const char *)data->d_buf + name_offset;

		if (note.n_namesz != 4)
			continue;
		file->for_glibc |= memcmp(owner, "GNU", 4) == 0 && note.n_type == NT_GNU_ABI_TAG;
		file->has_go_code |= memcmp(owner, "Go\0", 4) == 0;
	}
}

static struct error *read_segment(struct elf_file *file, const GElf_Phdr *header)
{
	if (header->p_filesz)
		TRY(check_extent(file, header->p_offset, header->p_filesz, "a segment"));
	if (header->p_type == PT_LOAD)
		return add_segment(file, header);
	if (!header->p_filesz)
		return NULL;
	if (header->p_type == PT_INTERP)
		return read_interpreter(file, header);
	if (header->p_type == PT_NOTE)
		read_notes(file, header);
	else if (header->p_type == PT_DYNAMIC)
		file->contents->dynamic = *header;
	else if (header->p_type == PT_GNU_EH_FRAME)
		file->contents->eh_frame_header = *header;
	return NULL;
}

static struct error *read_segments(struct elf_file *file, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(file->contents->elf, (int)i, &header))
			return malformed(file, elf_errmsg(-1));
		TRY(read_segment(file, &header));
	}
	return file->segments.count ? NULL : malformed(file, "it has no segment to load");
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

static bool is_plt(const char *name)
{
	return strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0;
}

static void add_code(struct elf_file *file, uint64_t address, uint64_t size)
{
	const struct elf_segment *segment = elf_file_segment_at(file, address);

	if (size && segment && segment->executable &&
	    size <= segment->address + segment->file_size - address)
		VECTOR_PUSH(&file->code, (struct address_range){ address, address + size });
}

static struct error *read_sections(struct elf_file *file)
{
	Elf *elf = file->contents->elf;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return malformed(file, elf_errmsg(-1));
		if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL)
			continue;
		TRY(check_extent(file, header.sh_offset, header.sh_size, "a section"));
		const char *name = section_name(elf, &header);

		if ((header.sh_flags & SHF_EXECINSTR) && !is_plt(name))
			add_code(file, header.sh_addr, header.sh_size);
		file->has_go_code |=
			strcmp(name, ".go.buildinfo") == 0 || strstr(name, ".gopclntab");
	}
	return NULL;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static struct error *find_code(struct elf_file *file)
{
	TRY(read_sections(file));
	if (!file->code.count)
		VECTOR_FOR_EACH(segment, &file->segments)
			add_code(file, segment->address, segment->file_size);
	VECTOR_SORT(&file->code, compare_ranges);
	for (size_t i = 1; i < file->code.count; i++)
		if (file->code.items[i].start < file->code.items[i - 1].end)
			return malformed(file, "its sections overlap");
	return NULL;
}

// Only a program has a place for the loader to leave its list of libraries.
static bool is_program(struct elf_file *file)
{
	uint64_t value;

	return !file->position_independent || !file->contents->dynamic.p_type ||
	       dynamic_value(file, DT_DEBUG, &value) ||
	       (dynamic_value(file, DT_FLAGS_1, &value) && value & DF_1_PIE);
}

static struct error *read_layout(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;
	Elf64_Ehdr header = { 0 };

	if (fstat(contents->fd, &contents->status))
		return error_errno("cannot read %s", file->path);
	if (contents->status.st_size > FILE_SIZE_LIMIT)
		return error_new("%s is larger than the limit of 256 GiB", file->path);
	TRY(read_header(file, &header));
	TRY(elf_copy_init(file));
	elf_version(EV_CURRENT);
	contents->elf = elf_begin(contents->fd, ELF_C_READ, NULL);
	if (!contents->elf)
		return malformed(file, elf_errmsg(-1));
	if (elf_kind(contents->elf) != ELF_K_ELF)
		return malformed(file, "its version is unknown");
	file->entry = header.e_entry;
	file->for_glibc = strncmp(file->name, "ld-linux", strlen("ld-linux")) == 0;
	file->position_independent = header.e_type == ET_DYN;
	TRY(read_segments(file, header.e_phnum));
	TRY(find_code(file));
	file->is_program = is_program(file);
	file->build_id = build_id_of(contents->elf);
	return NULL;
}

static struct elf_file *elf_file_new(int fd, const char *path, const struct file_opener *opener)
{
	struct elf_file *opened = NEW(struct elf_file);

	opened->path = xstrdup(path);
	const char *slash = strrchr(opened->path, '/');

	opened->name = slash ? slash + 1 : opened->path;
	opened->contents = NEW(struct elf_contents);
	opened->contents->fd = fd;
	opened->contents->opener = opener;
	return opened;
}

static struct error *open_for(uint16_t machine, int fd, const char *path,
			      const struct file_opener *opener, struct elf_file **file)
{
	AUTO_DESTROY(elf_file) struct elf_file *opened = elf_file_new(fd, path, opener);

	opened->contents->machine = machine;
	TRY(read_layout(opened));
	*file = TAKE(opened);
	return NULL;
}

struct error *elf_file_open(int fd, const char *path, const struct file_opener *opener,
			    struct elf_file **file)
{
	return open_for(EM_X86_64, fd, path, opener, file);
}

struct error *elf_file_open_native(int fd, const char *path, const struct file_opener *opener,
				   struct elf_file **file)
{
	extern const Elf64_Ehdr own_header __asm__("__ehdr_start"); // which the linker defines

	return open_for(own_header.e_machine, fd, path, opener, file);
}

struct elf_file *elf_file_open_for_names(int fd, const char *path, const struct file_opener *opener)
{
	AUTO_DESTROY(elf_file) struct elf_file *file = elf_file_new(fd, path, opener);
	struct elf_contents *contents = file->contents;
	GElf_Shdr header;

	contents->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (fstat(fd, &contents->status) || elf_kind(contents->elf) != ELF_K_ELF)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(contents->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			VECTOR_PUSH(&file->code,
				    (struct address_range){ header.sh_addr,
							    header.sh_addr + header.sh_size });
	VECTOR_SORT(&file->code, compare_ranges);
	file->build_id = build_id_of(contents->elf);
	return TAKE(file);
}

void elf_file_destroy(struct elf_file *file)
{
	if (file->contents->sources)
		source_index_destroy(file->contents->sources);
	debug_file_deinit(&file->contents->debug);
	mini_debug_deinit(&file->contents->mini);
	elf_copy_deinit(file);
	elf_end(file->contents->elf);
	cleanup_close(&file->contents->fd);
	free(file->contents);
	VECTOR_DEINIT(&file->segments);
	VECTOR_DEINIT(&file->code);
	free(file->build_id);
	free(file->path);
	free(file);
}

void elf_file_release(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;

	elf_cntl(contents->elf, ELF_C_FDDONE);
	close(take_fd(&contents->fd));
	if (contents->debug.elf) {
		elf_cntl(contents->debug.elf, ELF_C_FDDONE);
		close(take_fd(&contents->debug.fd));
	}
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    strcmp(section_name(elf, &header), name) == 0)
			return section;
	}
	return NULL;
}

bool elf_file_loaded_section(const struct elf_file *file, const char *name,
			     struct address_range *range)
{
	Elf_Scn *section = elf_section_named(file->contents->elf, name);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
	    !header.sh_size)
		return false;
	*range = (struct address_range){ header.sh_addr, header.sh_addr + header.sh_size };
	return true;
}
