#include "symbols/kernel/build_id.h"

#include <errno.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "symbols/elf/debug_file.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/symbols.h"

#define NOTES_SIZE_MAX ((size_t)1 << 20)

static struct error *take_padded(struct cursor *in, uint32_t size, const uint8_t **bytes)
{
	TRY(cursor_bytes(in, size, bytes));
	return cursor_left(in) ? cursor_skip(in, -size % 4) : NULL;
}

static struct error *find_in_notes(struct cursor *in, char **build_id)
{
	while (cursor_left(in) >= sizeof(Elf64_Nhdr)) {
		const uint8_t *owner, *value;
		uint32_t owner_size, value_size, type;

		TRY(cursor_u32(in, &owner_size));
		TRY(cursor_u32(in, &value_size));
		TRY(cursor_u32(in, &type));
		TRY(take_padded(in, owner_size, &owner));
		TRY(take_padded(in, value_size, &value));
		if (type == NT_GNU_BUILD_ID && owner_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(owner, ELF_NOTE_GNU, owner_size) == 0) {
			*build_id = build_id_text(value, value_size);
			break;
		}
	}
	return NULL;
}

struct error *kernel_build_id_read(const char *sysfs, const char *module, char **build_id)
{
	*build_id = NULL;
	if (strchr(module, '/') || module[0] == '.')
		return error_new("%s is not a module's name", module);

	AUTO_FREE char *name = strcmp(module, KERNEL_OWN_MODULE) == 0
				       ? xstrdup("kernel/notes")
				       : xasprintf("module/%s/notes/.note.gnu.build-id", module);
	AUTO_FREE char *path = xasprintf("%s/%s", sysfs, name);
	CLEANUP(buffer_deinit) struct buffer notes = { 0 };
	struct error *error = kernel_file_read(sysfs, name, NOTES_SIZE_MAX, &notes);

	if (error && error->errnum == ENOENT) {
		error_free(error);
		return NULL;
	}
	TRY(error);

	struct cursor in = cursor_over(notes.bytes, notes.size, path);

	return find_in_notes(&in, build_id);
}
