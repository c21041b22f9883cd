#include "symbols/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "symbols/elf/debug_server.h"

enum {
	BUILD_ID_LIMIT = 64
};

char *build_id_text(const uint8_t *id, ssize_t size)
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

bool build_id_matches(const char *recorded, const char *actual)
{
	if (!actual)
		return false;
	size_t length = strlen(actual);

	if (strlen(recorded) != PERF_BUILD_ID_DIGITS)
		return strcasecmp(recorded, actual) == 0;
	if (length >= PERF_BUILD_ID_DIGITS)
		return strncasecmp(recorded, actual, PERF_BUILD_ID_DIGITS) == 0;
	return strncasecmp(recorded, actual, length) == 0 &&
	       !recorded[length + strspn(recorded + length, "0")];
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

// Takes over `fd`, which may be -1.
static bool try_descriptor(struct debug_file *debug, int fd, const char *build_id,
			   const uint32_t *checksum)
{
	AUTO_CLOSE int owned = fd;

	*debug = (struct debug_file){ fd, fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL) };
	if (debug->elf && belongs(debug, build_id, checksum))
		return take_fd(&owned) >= 0;
	elf_end(TAKE(debug->elf));
	return false;
}

static bool try_path(struct debug_file *debug, const struct file_opener *opener, const char *path,
		     const char *build_id, const uint32_t *checksum)
{
	if (!try_descriptor(debug, opener->open(opener->context, path), build_id, checksum))
		return false;
	debug->path = xstrdup(path);
	debug->opener = opener;
	return true;
}

static bool try_build_id(struct debug_file *debug, const struct file_opener *opener, const char *id)
{
	if (!id)
		return false;
	AUTO_FREE char *path = xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);

	return try_path(debug, opener, path, id, NULL);
}

static bool try_server(struct debug_file *debug, const struct elf_file *file, const char *id)
{
	int fd = file->contents->is_offline ? -1 : debug_server_fetch(id, file->name);

	if (try_descriptor(debug, fd, id, NULL))
		return true;
	if (fd >= 0)
		notice("ignoring what debuginfod sent for %s: it does not have the build id %s",
		       file->name, id);
	return false;
}

static bool try_debug_link(struct debug_file *debug, const struct elf_file *file)
{
	static const struct {
		const char *root, *subfolder;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT "/", "" } };
	GElf_Word checksum;
	const char *name = dwelf_elf_gnu_debuglink(file->contents->elf, &checksum);

	if (!name || strchr(name, '/'))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		AUTO_FREE char *path =
			xasprintf("%s%.*s%s%s", places[i].root, (int)(file->name - file->path),
				  file->path, places[i].subfolder, name);

		if (try_path(debug, file->contents->opener, path, file->build_id, &checksum))
			return true;
	}
	return false;
}

Elf *debug_file_installed(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;
	struct debug_file *debug = &contents->debug;

	if (!contents->debug_sought && !try_build_id(debug, contents->opener, file->build_id) &&
	    !try_debug_link(debug, file))
		try_build_id(debug, &own_file_opener, file->build_id);
	contents->debug_sought = true;
	return debug->elf;
}

bool debug_file_offer(struct elf_file *file, int fd)
{
	struct elf_contents *contents = file->contents;

	return contents->debug_sought = try_descriptor(&contents->debug, fd, file->build_id, NULL);
}

Elf *debug_file_of(struct elf_file *file)
{
	struct elf_contents *contents = file->contents;

	if (!debug_file_installed(file) && file->build_id && !contents->debug_requested)
		try_server(&contents->debug, file, file->build_id);
	contents->debug_requested = true;
	return contents->debug.elf;
}

// A name in a file means what it does in the root and folder where that file lies.
static bool try_name_in(struct debug_file *shared, const struct debug_file *holder,
			const char *name, const char *id)
{
	if (!holder->path)
		return false;
	const char *slash = strrchr(holder->path, '/');
	int folder_length = name[0] == '/' || !slash ? 0 : (int)(slash + 1 - holder->path);
	AUTO_FREE char *path = xasprintf("%.*s%s", folder_length, holder->path, name);

	return try_path(shared, holder->opener, path, id, NULL);
}

bool debug_file_open_shared(struct debug_file *shared, const struct elf_file *file, Dwarf *dwarf)
{
	const char *name = NULL;
	const void *id_bytes = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id_bytes);
	AUTO_FREE char *id = build_id_text(id_bytes, size);

	if (!id)
		return false;
	const struct elf_contents *contents = file->contents;
	const struct debug_file itself = { .path = file->path, .opener = contents->opener };
	bool separate = dwarf_getelf(dwarf) == contents->debug.elf;

	return try_build_id(shared, contents->opener, id) ||
	       try_name_in(shared, separate ? &contents->debug : &itself, name, id) ||
	       try_build_id(shared, &own_file_opener, id) || try_server(shared, file, id);
}

void debug_file_deinit(struct debug_file *debug)
{
	if (!debug->elf)
		return;
	elf_end(debug->elf);
	cleanup_close(&debug->fd);
	free(debug->path);
	*debug = (struct debug_file){ 0 };
}
