// A program, a library or the vDSO.
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "code/file_symbols.h"
#include "code/image_kinds.h"
#include "symbols/dwarf/source_index.h"
#include "symbols/elf/data_symbols.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/vdso.h"
#include "symbols/unwind/backtrace.h"
#include "symbols/unwind/landing_pads.h"

#define DELETED " (deleted)"

struct file_image {
	struct code_image image;
	const char *path; // without DELETED
	bool is_deleted;
	bool is_unchecked; // nothing shows that the file which was found is the one that ran
	bool has_names;

	struct elf_file *elf; // NULL if there is no code
	struct unwind_table unwind;
	const char *no_code_here;

	struct candidate origin; // of the code or names; its path is NULL for our own vDSO
	struct stat origin_status;
	bool is_released; // it has no descriptor, and reopens `origin` at need
	bool was_reread;

	struct elf_file *described; // opened again for its DWARF, or NULL
	bool was_described, has_data;
	bool is_dwarf_in_use; // so it is too late to read it ahead
	struct data_symbols data;
};

static struct file_image *file_of(struct code_image *image)
{
	return (struct file_image *)image;
}

static void set_absence(struct file_image *file, const char *fault)
{
	file->image.absence = code_image_text(&file->image, "%s %s", file->path, fault);
}

static void use_cached_debug_file(struct file_image *file, struct elf_file *elf)
{
	CLEANUP(candidates_deinit) struct candidates cached;

	candidates_init(&cached, &file->image.commons->roots, elf->build_id);
	candidates_add_cached(&cached, "debug");
	VECTOR_FOR_EACH(candidate, &cached.list)
		if (debug_file_offer(elf, candidate_open(candidate)))
			return;
}

static void note_origin(struct file_image *file, const struct candidates *found)
{
	free(file->origin.path);
	file->origin = (struct candidate){ found->current->opener, xstrdup(found->current->path) };
	fstat(found->fd, &file->origin_status);
}

// Takes over `fd`.
static struct error *open_elf(struct file_image *file, int fd, struct elf_file **elf)
{
	const struct image_commons *commons = file->image.commons;

	TRY((commons->roots.search.wants_native_code ? elf_file_open_native : elf_file_open)(
		fd, file->path, &commons->roots.root, elf));
	use_cached_debug_file(file, *elf);
	return NULL;
}

static void use_elf(struct file_image *file, struct elf_file *elf)
{
	struct code_image *image = &file->image;

	file->elf = elf;
	file->has_names = true;
	file->no_code_here = code_image_text(image, "%s has no code at the address", file->path);
	image->absence = NULL;
	VECTOR_FOR_EACH(segment, &elf->segments)
		VECTOR_PUSH(&file->image.segments, *segment);
	error_free(unwind_table_init(&file->unwind, elf));
	file_symbols_add(&image->spans, elf, &file->unwind, &image->module);
}

static bool try_own_vdso(struct file_image *file)
{
	const char *recorded = file->image.module.build_id;
	AUTO_DESTROY(elf_file) struct elf_file *elf = NULL;

	if (strcmp(file->path, "[vdso]") != 0)
		return false;
	error_free(vdso_open(&elf));
	if (!elf || !(recorded ? build_id_matches(recorded, elf->build_id)
			       : file->image.commons->roots.search.is_live))
		return false;
	use_elf(file, TAKE(elf));
	return true;
}

// Without a build id, nothing could tell a deleted file from the one that took its place.
static void add_candidates(const struct file_image *file, struct candidates *candidates)
{
	const struct code_module *module = &file->image.module;

	if (file->path[0] != '[')
		candidates_add_path(candidates, "%s", module->path);
	if (file->is_deleted && module->build_id)
		candidates_add_path(candidates, "%s", file->path);
	candidates_add_copies(candidates);
}

static bool try_for_code(struct file_image *file, struct candidates *found)
{
	struct image_commons *commons = file->image.commons;
	struct elf_file *elf = NULL;

	if (!(found->outline->is_x86_64 || commons->roots.search.wants_native_code) ||
	    found->outline->is_debug_only) {
		set_absence(file, found->outline->is_debug_only
					  ? "has debug information but no code"
					  : "is not x86-64 code");
		return false;
	}
	note_origin(file, found);
	struct error *error = open_elf(file, take_fd(&found->fd), &elf);

	if (error) {
		file->image.absence = code_image_text(&file->image, "%s", error->message);
		error_free(error);
		return false;
	}
	use_elf(file, elf);
	file->is_released = !commons->open_files_left;
	if (file->is_released)
		elf_file_release(elf);
	else
		commons->open_files_left--;
	return true;
}

static bool find_code(struct file_image *file)
{
	CLEANUP(candidates_deinit) struct candidates found;
	const char *build_id = file->image.module.build_id;

	candidates_init(&found, &file->image.commons->roots, build_id);
	add_candidates(file, &found);
	while (candidates_next(&found))
		if (try_for_code(file, &found))
			return true;
	if (!file->image.absence)
		set_absence(file, file->is_deleted && !build_id ? "was deleted" : found.fault);
	return false;
}

static bool try_for_names(struct file_image *file, const struct candidates *found,
			  bool needs_symtab)
{
	const struct elf_outline *outline = found->outline;
	struct code_image *image = &file->image;

	if (!file->image.segments.count)
		VECTOR_FOR_EACH(segment, &outline->segments)
			VECTOR_PUSH(&file->image.segments, *segment);
	if (!file->image.segments.count || (needs_symtab && !outline->has_symtab))
		return false;
	note_origin(file, found);
	file_symbols_add_outline(&image->spans, outline, &image->module, 0);
	return file->has_names = image->spans.symbols.count != 0;
}

static bool find_names(struct file_image *file, bool needs_symtab)
{
	CLEANUP(candidates_deinit) struct candidates found;

	candidates_init(&found, &file->image.commons->roots, file->image.module.build_id);
	add_candidates(file, &found);
	candidates_add_debug_files(&found);
	while (candidates_next(&found))
		if (try_for_names(file, &found, needs_symtab))
			return true;
	return false;
}

static bool is_newer_than_recording(const struct file_image *file)
{
	time_t written = file->image.commons->roots.search.written;

	return written && file->origin_status.st_mtime > written;
}

static void load(struct code_image *image)
{
	struct file_image *file = file_of(image);

	if (!try_own_vdso(file) && !find_code(file) && !find_names(file, true) &&
	    !find_names(file, false))
		file->image.segments.count = 0;
	if (image->module.build_id)
		return;
	file->is_unchecked = !image->commons->roots.search.is_live || is_newer_than_recording(file);
	if (file->elf)
		image->module.build_id = file->elf->build_id;
}

static void deinit(struct code_image *image)
{
	struct file_image *file = file_of(image);

	unwind_table_deinit(&file->unwind);
	elf_file_cleanup(&file->elf);
	data_symbols_deinit(&file->data);
	elf_file_cleanup(&file->described);
	free(file->origin.path);
}

static void tell(struct code_image *image, const struct image_listener *listener)
{
	const struct file_image *file = file_of(image);
	const char *name = image->module.name;

	if (!file->has_names)
		image_listener_tell(listener, ABSENCE_OF_FILE, name,
				    "%s, so its functions have no names", image->absence);
	else if (image->absence && image->lacked_bytes)
		image_listener_tell(listener, ABSENCE_OF_CODE, name,
				    "%s, so its code was not decoded", image->absence);
	else if (file->is_unchecked && is_newer_than_recording(file))
		image_listener_tell(listener, ABSENCE_OF_BUILD_ID, name,
				    "%s changed after the recording, which has no build id for it, "
				    "so its names may be wrong; record with --buildid-mmap",
				    file->path);
	else if (file->is_unchecked)
		image_listener_tell(listener, ABSENCE_OF_BUILD_ID, name, USED_UNCHECKED,
				    file->path);
}

static uint64_t overlap(const struct elf_segment *segment, uint64_t offset, uint64_t size)
{
	uint64_t start = larger(segment->offset, offset);
	uint64_t end = smaller(segment->offset + segment->file_size, offset + size);

	return start < end ? end - start : 0;
}

// Segments share pages of the file, so the mapping is of the one that it holds the most of.
static uint64_t bias(const struct code_image *image, const struct code_mapping *mapping)
{
	const struct file_image *file = (const struct file_image *)image;
	// For what is no file, older kernels give the address as the offset.
	uint64_t offset = file->path[0] == '[' ? 0 : mapping->file_offset;
	uint64_t most = 0, shift = 0;

	VECTOR_FOR_EACH(segment, &file->image.segments) {
		uint64_t held = overlap(segment, offset, mapping->end - mapping->start);

		if (segment->executable && held > most) {
			most = held;
			shift = segment->address - segment->offset;
		}
	}
	return mapping->start - offset - shift;
}

// NULL if its bytes cannot be read.
static struct elf_file *readable_elf(struct file_image *file)
{
	if (file->is_released && !file->was_reread) {
		AUTO_CLOSE int fd = candidate_open(&file->origin);

		file->was_reread = true;
		if (fd < 0 || !elf_file_read_all(file->elf, fd))
			set_absence(file, "changed while it was being read");
	}
	return file->image.absence ? NULL : file->elf;
}

static size_t bytes_at(struct code_image *image, uint64_t address, size_t wanted,
		       const uint8_t **bytes)
{
	struct elf_file *elf = readable_elf(file_of(image));
	const struct elf_segment *segment = elf ? elf_file_segment_at(elf, address) : NULL;

	if (!segment)
		return 0;
	size_t size = smaller(wanted, segment->file_size - (address - segment->address));

	*bytes = elf_file_bytes(elf, address, size);
	if (!*bytes)
		set_absence(file_of(image), "changed while it was being read");
	return *bytes ? size : 0;
}

static const char *absence(struct code_image *image, uint64_t address)
{
	return image->absence ?: file_of(image)->no_code_here;
}

static uint64_t landing_pad(struct code_image *image, uint64_t return_address)
{
	struct file_image *file = file_of(image);
	const struct unwind_entry *entry = unwind_table_find(&file->unwind, return_address - 1);
	CLEANUP(landing_pads_deinit) struct landing_pads pads = { 0 };

	if (!entry || !entry->lsda || !readable_elf(file))
		return 0;
	error_free(landing_pads_read(&pads, file->elf, entry));
	VECTOR_FOR_EACH(pad, &pads.list)
		if (address_range_holds(pad->guarded, return_address - 1))
			return pad->address;
	return 0;
}

static bool unwinding(struct code_image *image, struct loaded_code *code)
{
	code->file = readable_elf(file_of(image));
	code->unwind = &file_of(image)->unwind;
	return code->file;
}

// NULL unless it is still the same file.
static struct elf_file *open_again(struct file_image *file)
{
	int fd = file->has_names && file->origin.path ? candidate_open(&file->origin) : -1;
	AUTO_DESTROY(elf_file)
	struct elf_file *elf =
		fd < 0 ? NULL
		       : elf_file_open_for_names(fd, file->path, &file->image.commons->roots.root);

	if (!elf || !elf_file_has_status(elf, &file->origin_status))
		return NULL;
	use_cached_debug_file(file, elf);
	return TAKE(elf);
}

// The one that has its DWARF, or can still read it; or NULL.
static struct elf_file *at_hand(const struct file_image *file)
{
	return file->described ?: file->is_released ? NULL : file->elf;
}

static void locate(struct code_image *image, const uint64_t *addresses, size_t count,
		   line_taker *take, void *context)
{
	struct file_image *file = file_of(image);
	AUTO_DESTROY(elf_file) struct elf_file *again = at_hand(file) ? NULL : open_again(file);
	struct elf_file *elf = at_hand(file) ?: again;
	struct source_line line;

	file->is_dwarf_in_use = true;
	for (size_t i = 0; elf && i < count; i++)
		if (source_line_find(elf, addresses[i], &line))
			take(context, i, line);
}

static void read_data(struct file_image *file, struct elf_file *elf)
{
	if (elf && !file->has_data)
		data_symbols_init(&file->data, elf);
	file->has_data = true;
}

// What is opened here is read at once, so that it need keep no descriptor.
static struct elf_file *describe(struct file_image *file)
{
	if (at_hand(file) || file->was_described)
		return at_hand(file);
	file->was_described = true;
	file->described = open_again(file);
	if (file->described) {
		read_data(file, file->described);
		source_index_of(file->described);
		elf_file_release(file->described);
	}
	return file->described;
}

static struct code_datum datum(struct code_image *image, uint64_t address)
{
	struct file_image *file = file_of(image);

	read_data(file, describe(file));
	struct data_symbol symbol = data_symbols_find(&file->data, address);

	return (struct code_datum){ symbol.start, symbol.end, symbol.name, &image->module };
}

static struct elf_file *dwarf(struct code_image *image)
{
	struct elf_file *elf = describe(file_of(image));

	file_of(image)->is_dwarf_in_use = true;
	if (elf)
		source_index_of(elf);
	return elf;
}

// Takes over `*elf`, if that is not NULL and is still of use. Returns whether it would be.
static bool offer_described(struct file_image *file, struct elf_file **elf)
{
	pthread_mutex_lock(&file->image.lock);
	bool is_wanted = !file->is_dwarf_in_use && !file->described;

	if (is_wanted)
		file->described = TAKE(*elf);
	pthread_mutex_unlock(&file->image.lock);
	return is_wanted;
}

static void read_ahead(struct code_image *image)
{
	struct file_image *file = file_of(image);
	AUTO_DESTROY(elf_file) struct elf_file *elf = NULL;

	if (offer_described(file, &elf) && (elf = open_again(file)) && source_index_prepare(elf))
		offer_described(file, &elf);
}

struct code_image *file_image_create(struct image_commons *commons,
				     const struct recorded_file *recorded)
{
	static const struct image_kind kind = {
		.load = load,
		.deinit = deinit,
		.tell = tell,
		.bias = bias,
		.read_ahead = read_ahead,
		.bytes = bytes_at,
		.absence = absence,
		.landing_pad = landing_pad,
		.unwinding = unwinding,
		.locate = locate,
		.datum = datum,
		.dwarf = dwarf,
	};
	struct file_image *file = NEW(struct file_image);
	size_t length = strlen(recorded->path), suffix = strlen(DELETED);

	code_image_init(&file->image, &kind, commons, recorded);
	file->is_deleted =
		length > suffix && strcmp(recorded->path + length - suffix, DELETED) == 0;
	file->path = span_table_keep(&file->image.spans,
				     xstrndup(recorded->path, length - file->is_deleted * suffix));
	file->image.module.name = *basename(file->path) ? basename(file->path) : file->path;
	return &file->image;
}
