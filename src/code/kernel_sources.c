#include "code/kernel_sources.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/elf/debug_file.h"
#include "symbols/kernel/build_id.h"

#define PAGE_BYTES 4096
#define NAME_THE_RIGHT_ONE "name the one that was saved with the recording, or leave it out"

static void replace(char **text, const char *value)
{
	free(*text);
	*text = value && *value ? xstrdup(value) : NULL;
}

void kernel_sources_record(struct kernel_sources *sources, const struct recorded_kernel *recorded)
{
	free(sources->build_id);
	sources->build_id = recorded_build_id(recorded->build_id);
	replace(&sources->release, recorded->release);
	replace(&sources->anchor, recorded->anchor_address ? recorded->anchor : NULL);
	sources->anchor_address = recorded->anchor_address;
}

static void listing_deinit(struct kernel_listing *listing)
{
	kernel_symbols_cleanup(&listing->symbols);
	*listing = (struct kernel_listing){ 0 };
}

void kernel_sources_deinit(struct kernel_sources *sources)
{
	listing_deinit(&sources->listing);
	error_free(sources->live_fault);
	free(sources->vmlinux_path);
	free(sources->build_id);
	free(sources->release);
	free(sources->anchor);
}

static bool succeeded(struct error *error)
{
	bool is_null = !error;

	error_free(error);
	return is_null;
}

// KASLR moves a kernel by whole pages.
static struct error *place_listing(const struct kernel_sources *sources, const char *path,
				   struct kernel_listing *listing)
{
	if (!sources->anchor)
		return NULL;
	const struct kernel_symbol *anchor =
		kernel_symbols_named(listing->symbols, sources->anchor, NULL);

	listing->shift = anchor ? sources->anchor_address - anchor->address : 0;
	if (anchor && listing->shift % PAGE_BYTES == 0)
		return NULL;
	return error_remedy(error_new("%s is of another kernel: its %s does not fit the recording",
				      path, sources->anchor),
			    NAME_THE_RIGHT_ONE);
}

static struct error *read_kcore_dir(const struct kernel_sources *sources,
				    struct kernel_listing *listing)
{
	const char *folder = sources->roots->search.kcore_dir;

	TRY(kernel_symbols_read(folder, &listing->symbols));
	TRY(place_listing(sources, folder, listing));
	if (listing->shift)
		return error_remedy(error_new("%s is of another boot: %s ran at another address",
					      folder, sources->anchor),
				    NAME_THE_RIGHT_ONE);
	listing->is_of_boot = true;
	listing->kcore_folder = folder;
	return NULL;
}

static struct error *read_kallsyms(const struct kernel_sources *sources, const char *path,
				   struct kernel_listing *listing)
{
	TRY(kernel_symbols_read_file(path, &listing->symbols));
	return place_listing(sources, path, listing);
}

// Without its anchor, a recording does not tell where KASLR had put the kernel.
static bool is_running_build(const struct kernel_sources *sources)
{
	AUTO_FREE char *running = NULL;

	error_free(kernel_build_id_read(KERNEL_LIVE_SYSFS, KERNEL_OWN_MODULE, &running));
	if (sources->roots->search.is_live)
		return !running || !sources->build_id ||
		       build_id_matches(sources->build_id, running);
	return sources->anchor && sources->build_id && build_id_matches(sources->build_id, running);
}

static struct error *read_live(const struct kernel_sources *sources, struct kernel_listing *listing)
{
	TRY(kernel_symbols_read(KERNEL_LIVE_FOLDER, &listing->symbols));
	TRY(place_listing(sources, KERNEL_LIVE_FOLDER "/kallsyms", listing));
	listing->is_live = true;
	listing->is_of_boot = sources->roots->search.is_live && !listing->shift;
	listing->kcore_folder = listing->shift ? NULL : KERNEL_LIVE_FOLDER;
	return NULL;
}

// Takes over `listing` unless `error` is set, and returns `error`.
static struct error *adopt(struct kernel_sources *sources, struct kernel_listing *listing,
			   struct error *error)
{
	if (!error) {
		listing_deinit(&sources->listing);
		sources->listing = *listing;
		listing->symbols = NULL;
	}
	listing_deinit(listing);
	return error;
}

// perf keeps the first kallsyms that it saw of a build, which may be of any boot.
static void find_cached(struct kernel_sources *sources)
{
	CLEANUP(candidates_deinit) struct candidates cached;
	struct kernel_listing listing = { 0 };

	candidates_init(&cached, sources->roots, sources->anchor ? sources->build_id : NULL);
	candidates_add_cached(&cached, "kallsyms");
	candidates_add_cached(&cached, "");
	VECTOR_FOR_EACH(file, &cached.list)
		if (succeeded(
			    adopt(sources, &listing, read_kallsyms(sources, file->path, &listing))))
			return;
}

void kernel_sources_find_listing(struct kernel_sources *sources)
{
	const struct code_search *search = &sources->roots->search;
	struct kernel_listing listing = { 0 };

	if (search->kcore_dir &&
	    succeeded(adopt(sources, &listing, read_kcore_dir(sources, &listing))))
		return;
	if (search->kallsyms &&
	    succeeded(
		    adopt(sources, &listing, read_kallsyms(sources, search->kallsyms, &listing)))) {
		sources->listing.is_of_boot = !sources->listing.shift;
		return;
	}
	if (is_running_build(sources))
		sources->live_fault = adopt(sources, &listing, read_live(sources, &listing));
	if (!sources->listing.kcore_folder)
		find_cached(sources);
}

static const struct kernel_symbol *listed_start(const struct kernel_listing *listing)
{
	return listing->symbols ? kernel_symbols_named(listing->symbols, "_stext", NULL) : NULL;
}

// With nothing to tell the offset, it is 0.
static struct error *place_vmlinux(const struct kernel_sources *sources,
				   const struct vmlinux *image, uint64_t *offset)
{
	const struct kernel_symbol *start = listed_start(&sources->listing);

	*offset = 0;
	TRY(vmlinux_check_build_id(image, sources->build_id));
	if (sources->anchor)
		return vmlinux_find_offset(image, sources->anchor, sources->anchor_address, offset);
	return start ? vmlinux_find_offset(image, start->name, start->address, offset) : NULL;
}

static struct error *check_kcore(const struct kernel_listing *listing)
{
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	struct error *error = kernel_code_open(listing->kcore_folder, listing->symbols, &code);

	// The folder still gives names.
	if (error && error->errnum == ENOENT)
		error_free(TAKE(error));
	return error;
}

struct error *kernel_sources_check(const struct kernel_sources *sources)
{
	const struct code_search *search = &sources->roots->search;
	CLEANUP(listing_deinit) struct kernel_listing saved = { 0 };
	CLEANUP(listing_deinit) struct kernel_listing named = { 0 };
	AUTO_DESTROY(vmlinux) struct vmlinux *image = NULL;
	uint64_t offset;

	if (search->kcore_dir) {
		TRY(read_kcore_dir(sources, &saved));
		TRY(check_kcore(&saved));
	}
	if (search->kallsyms)
		TRY(read_kallsyms(sources, search->kallsyms, &named));
	if (!search->vmlinux)
		return NULL;
	TRY(vmlinux_open(search->vmlinux, &image));
	return place_vmlinux(sources, image, &offset);
}

// Takes from a vmlinux what is wanted of it, into `result`.
typedef struct error *vmlinux_reader(const struct vmlinux *image, uint64_t offset, void *result);

static struct error *read_symbols(const struct vmlinux *image, uint64_t offset, void *result)
{
	return kernel_symbols_from_vmlinux(image, offset, result);
}

static struct error *read_code(const struct vmlinux *image, uint64_t offset, void *result)
{
	return kernel_code_from_vmlinux(image, offset, result);
}

// Takes over `fd`, which may be -1.
static bool try_vmlinux(struct kernel_sources *sources, int fd, const char *path,
			vmlinux_reader *reader, void *result)
{
	AUTO_DESTROY(vmlinux) struct vmlinux *image = NULL;
	uint64_t offset;

	if (fd < 0 || !succeeded(vmlinux_adopt(fd, path, &image)) ||
	    !succeeded(place_vmlinux(sources, image, &offset)) ||
	    !succeeded(reader(image, offset, result)))
		return false;
	replace(&sources->vmlinux_path, path);
	sources->vmlinux_is_unchecked = !sources->build_id || !image->build_id;
	sources->vmlinux_is_unplaced = !sources->anchor && !listed_start(&sources->listing);
	return true;
}

static bool try_named_vmlinux(struct kernel_sources *sources, vmlinux_reader *reader, void *result)
{
	const char *path = sources->roots->search.vmlinux;

	return path && try_vmlinux(sources, own_file_opener.open(NULL, path), path, reader, result);
}

static void add_usual_places(struct candidates *found, const char *release)
{
	candidates_add_copies(found);
	candidates_add_debug_files(found);
	if (found->build_id)
		candidates_add_path(found, "/boot/vmlinux");
	if (!release || strchr(release, '/'))
		return;
	candidates_add_path(found, "/boot/vmlinux-%s", release);
	candidates_add_path(found, DEBUG_ROOT "/boot/vmlinux-%s", release);
	candidates_add_path(found, DEBUG_ROOT "/lib/modules/%s/vmlinux", release);
	candidates_add_path(found, "/lib/modules/%s/build/vmlinux", release);
}

static bool search_vmlinux(struct kernel_sources *sources, vmlinux_reader *reader, void *result)
{
	CLEANUP(candidates_deinit) struct candidates found;

	candidates_init(&found, sources->roots, sources->build_id);
	if (sources->anchor || listed_start(&sources->listing))
		add_usual_places(&found, sources->release);
	while (candidates_next(&found))
		if (try_vmlinux(sources, take_fd(&found.fd), found.current->path, reader, result))
			return true;
	return false;
}

struct kernel_symbols *kernel_sources_vmlinux_symbols(struct kernel_sources *sources)
{
	struct kernel_symbols *symbols = NULL;

	if (!try_named_vmlinux(sources, read_symbols, &symbols) && !sources->listing.symbols)
		search_vmlinux(sources, read_symbols, &symbols);
	return symbols;
}

static struct error *open_kcore(const struct kernel_sources *sources, struct kernel_code **code)
{
	const struct kernel_listing *listing = &sources->listing;
	const struct error *fault = sources->live_fault;

	if (listing->kcore_folder)
		return kernel_code_open(listing->kcore_folder, listing->symbols, code);
	if (fault)
		return error_remedy(error_new("%s", fault->message), "%s",
				    fault->remedy ?: "name the kernel's vmlinux");
	return error_remedy(error_new("no kcore or vmlinux of the kernel was found"),
			    "record with `perf record --kcore`, or name the kernel's vmlinux");
}

struct error *kernel_sources_open_code(struct kernel_sources *sources, struct kernel_code **code)
{
	struct error *error = open_kcore(sources, code);

	sources->code_is_as_built = error && (try_named_vmlinux(sources, read_code, code) ||
					      search_vmlinux(sources, read_code, code));
	if (sources->code_is_as_built)
		error_free(TAKE(error));
	return error;
}
