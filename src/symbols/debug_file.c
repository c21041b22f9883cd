#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
	BUILD_ID_LIMIT = 64
};

static char *build_id_text(const uint8_t *id, ssize_t size)
{
	if (size <= 0 || size > BUILD_ID_LIMIT)
		return NULL;
	char *text = xmalloc(2 * (size_t)size + 1);

	for (ssize_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
	return text;
}

char *build_id_of(Elf *elf)
{
	const void *id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	return build_id_text(id, size);
}

static bool has_checksum(int fd, uint32_t wanted)
{
	uint8_t block[65536];
	uLong checksum = 0;
	ssize_t got;

	for (off_t offset = 0; (got = pread(fd, block, sizeof(block), offset)) > 0; offset += got)
		checksum = crc32(checksum, block, (uInt)got);
	return got == 0 && checksum == wanted;
}

static bool belongs(const struct debug_file *debug, const char *build_id, const uint32_t *checksum)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(debug->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	AUTO_FREE char *own_id = build_id_of(debug->elf);

	if (build_id && own_id && strcmp(build_id, own_id) != 0)
		return false;
	return checksum ? has_checksum(debug->fd, *checksum) : own_id != NULL;
}

static bool try_path(struct debug_file *debug, const struct elf_file *file, const char *path,
		     const char *build_id, const uint32_t *checksum)
{
	const struct file_opener *opener = file->contents->opener;

	debug->fd = opener->open(opener->context, path);
	if (debug->fd < 0)
		return false;
	debug->elf = elf_begin(debug->fd, ELF_C_READ, NULL);
	if (!debug->elf) {
		close(debug->fd);
		return false;
	}
	if (belongs(debug, build_id, checksum))
		return true;
	debug_file_deinit(debug);
	return false;
}

static bool try_build_id(struct debug_file *debug, const struct elf_file *file, const char *id)
{
	AUTO_FREE char *path = xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);

	return try_path(debug, file, path, id, NULL);
}

static void try_debug_link(struct debug_file *debug, const struct elf_file *file)
{
	static const struct {
		const char *root, *subfolder;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT "/", "" } };
	GElf_Word checksum;
	const char *name = dwelf_elf_gnu_debuglink(file->contents->elf, &checksum);

	if (!name || strchr(name, '/'))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		AUTO_FREE char *path =
			xasprintf("%s%.*s%s%s", places[i].root, (int)(file->name - file->path),
				  file->path, places[i].subfolder, name);

		if (try_path(debug, file, path, file->build_id, &checksum))
			return;
	}
}

Elf *debug_file_of(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;

	if (!contents->debug_sought &&
	    !(file->build_id && try_build_id(&contents->debug, file, file->build_id)))
		try_debug_link(&contents->debug, file);
	contents->debug_sought = true;
	return contents->debug.elf;
}

bool debug_file_open_shared(struct debug_file *shared, const struct elf_file *file, Dwarf *dwarf)
{
	const char *name = NULL;
	const void *id_bytes = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id_bytes);
	AUTO_FREE char *id = build_id_text(id_bytes, size);

	if (!id)
		return false;
	int folder_length = name[0] == '/' ? 0 : (int)(file->name - file->path);
	AUTO_FREE char *path = xasprintf("%.*s%s", folder_length, file->path, name);

	return try_build_id(shared, file, id) || try_path(shared, file, path, id, NULL);
}

void debug_file_deinit(struct debug_file *debug)
{
	if (!debug->elf)
		return;
	elf_end(debug->elf);
	close(debug->fd);
	debug->elf = NULL;
}
