#include "code/candidates.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/memory.h"
#include "symbols/elf/debug_file.h"

static const char not_found[] = "was not found";
static const char another_build[] = "has another build id";

static int open_in_sysroot(void *context, const char *path)
{
	const struct code_roots *roots = context;

	if (roots->sysroot_fd >= 0)
		return file_open_in_root(roots->sysroot_fd, path);
	errno = ENOENT;
	return -1;
}

void code_roots_init(struct code_roots *roots, const struct code_search *search)
{
	*roots = (struct code_roots){ *search, *(search->opener ?: &own_file_opener), -1 };
	if (!search->sysroot)
		return;
	roots->root = (struct file_opener){ roots, open_in_sysroot };
	roots->sysroot_fd = open(search->sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
	roots->sysroot_errno = roots->sysroot_fd < 0 ? errno : 0;
}

void code_roots_deinit(struct code_roots *roots)
{
	cleanup_close(&roots->sysroot_fd);
}

char *recorded_build_id(const char *text)
{
	if (!text || !text[strspn(text, "0")])
		return NULL;
	char *copy = xstrdup(text);

	for (char *digit = copy; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	return copy;
}

void candidates_init(struct candidates *candidates, const struct code_roots *roots,
		     const char *build_id)
{
	*candidates = (struct candidates){ roots, build_id, .fd = -1, .fault = not_found };
}

static void close_current(struct candidates *candidates)
{
	elf_outline_cleanup(&candidates->outline);
	cleanup_close(&candidates->fd);
	candidates->outline = NULL;
	candidates->fd = -1;
}

static void clear(struct candidates *candidates)
{
	VECTOR_FOR_EACH(candidate, &candidates->list)
		free(candidate->path);
	VECTOR_DEINIT(&candidates->list);
	candidates->current = NULL;
}

void candidates_deinit(struct candidates *candidates)
{
	close_current(candidates);
	clear(candidates);
}

void candidates_add_path(struct candidates *candidates, const char *format, ...)
{
	VECTOR_PUSH(&candidates->list,
		    (struct candidate){ &candidates->roots->root, FORMAT_ARGUMENTS(format) });
}

// The zeroes that end a recorded id may be padding, after an MD5 or an xxHash.
static void add_by_id(struct candidates *candidates, const struct file_opener *opener,
		      const char *folder, const char *ending)
{
	static const size_t unpadded[] = { 32, 16 };
	const char *id = candidates->build_id;
	size_t length = id ? strlen(id) : 0;

	if (length < 4 || id[strspn(id, "0123456789abcdef")])
		return;
	for (size_t i = 0, used = length;; used = unpadded[i++]) {
		if (!id[used + strspn(id + used, "0")])
			VECTOR_PUSH(&candidates->list,
				    (struct candidate){
					    opener, xasprintf("%s/.build-id/%.2s/%.*s%s", folder,
							      id, (int)used - 2, id + 2, ending) });
		if (length != PERF_BUILD_ID_DIGITS || i == ARRAY_LENGTH(unpadded))
			return;
	}
}

void candidates_add_cached(struct candidates *candidates, const char *name)
{
	const char *cache = candidates->roots->search.build_id_cache;
	AUTO_FREE char *ending = xasprintf("%s%s", *name ? "/" : "", name);

	if (cache)
		add_by_id(candidates, &own_file_opener, cache, ending);
}

void candidates_add_copies(struct candidates *candidates)
{
	candidates_add_cached(candidates, "elf");
	candidates_add_cached(candidates, "vdso");
	candidates_add_cached(candidates, "");
	add_by_id(candidates, &candidates->roots->root, "/usr/lib", "");
}

void candidates_add_debug_files(struct candidates *candidates)
{
	const struct code_search *search = &candidates->roots->search;

	candidates_add_cached(candidates, "debug");
	add_by_id(candidates, &candidates->roots->root, DEBUG_ROOT, ".debug");
	if (search->sysroot || search->opener)
		add_by_id(candidates, &own_file_opener, DEBUG_ROOT, ".debug");
}

int candidate_open(const struct candidate *candidate)
{
	AUTO_CLOSE int fd = candidate->opener->open(candidate->opener->context, candidate->path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -1;
	errno = ENODATA;
	return status.st_size ? take_fd(&fd) : -1;
}

static const char *fault_of(int errnum)
{
	if (errnum == ENOENT || errnum == ENOTDIR || errnum == EISDIR)
		return not_found;
	if (errnum == EINVAL)
		return "is not a regular file";
	if (errnum == EACCES || errnum == EPERM)
		return "may not be read by this user";
	return errnum == ENODATA ? "is empty" : "cannot be opened";
}

// Returns why it is passed over, or NULL.
static const char *open_current(struct candidates *candidates)
{
	candidates->fd = candidate_open(candidates->current);
	if (candidates->fd < 0)
		return fault_of(errno);
	candidates->outline = elf_outline_create(candidates->fd);
	if (!candidates->outline)
		return "is not an ELF file";
	if (candidates->build_id &&
	    !build_id_matches(candidates->build_id, candidates->outline->build_id))
		return another_build;
	return NULL;
}

bool candidates_next(struct candidates *candidates)
{
	size_t next = candidates->current
			      ? (size_t)(candidates->current - candidates->list.items) + 1
			      : 0;

	for (close_current(candidates); next < candidates->list.count; close_current(candidates)) {
		candidates->current = &candidates->list.items[next++];
		const char *fault = open_current(candidates);

		if (!fault)
			return true;
		if (candidates->fault == not_found || fault == another_build)
			candidates->fault = fault;
	}
	clear(candidates);
	return false;
}
