// Code that a program made in memory. It has no bytes, and its names are in /tmp/perf-PID.map,
// whose lines are "START SIZE NAME" with the numbers in hex.
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "code/image_kinds.h"

#define MAP_SIZE_LIMIT ((off_t)1 << 30)

struct jit_image {
	struct code_image image;
	int32_t pid;
	const char *fault; // of the map, or NULL if it was read
};

bool jit_image_suits(const struct recorded_file *file)
{
	static const char *const starts[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
					      "[anon",  "[heap]",    "[stack" };

	for (size_t i = 0; i < ARRAY_LENGTH(starts); i++)
		if (strncmp(file->path, starts[i], strlen(starts[i])) == 0)
			return true;
	return !*file->path ||
	       (!file->build_id && strncmp(file->path, "/memfd:", strlen("/memfd:")) == 0);
}

static bool take_number(char **line, uint64_t *number)
{
	if (!isxdigit((unsigned char)**line))
		return false;
	*number = strtoull(*line, line, 16);
	size_t spaces = strspn(*line, " \t");

	*line += spaces;
	return spaces != 0;
}

// Backwards, so that of the lines for one address the last counts. A line without an end is still
// being written.
static void parse(struct code_image *image, char *text, size_t size)
{
	for (char *end = memrchr(text, '\n', size); end;) {
		struct code_symbol symbol = { .module = &image->module };

		*end = 0;
		end = memrchr(text, '\n', (size_t)(end - text));
		char *line = end ? end + 1 : text;

		if (!take_number(&line, &symbol.address) || !take_number(&line, &symbol.size) ||
		    !*line || !symbol.size)
			continue;
		symbol.name = line;
		VECTOR_PUSH(&image->spans.symbols, symbol);
	}
}

// Anyone can put a file in /tmp. Whoever names a sysroot vouches for its owners.
static bool is_trusted(const struct code_search *search, const struct stat *status)
{
	const char *sudo_user = geteuid() ? NULL : getenv("SUDO_UID");

	return search->sysroot || !status->st_uid || status->st_uid == geteuid() ||
	       (sudo_user && status->st_uid == strtoul(sudo_user, NULL, 10));
}

// Returns a fault, or NULL.
static const char *read_map(struct jit_image *jit)
{
	const struct code_roots *roots = &jit->image.commons->roots;
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", jit->pid);
	struct stat status;

	if (!roots->search.is_live && !roots->search.sysroot)
		return "is not read for a recording from another machine or boot";
	AUTO_CLOSE int fd = candidate_open(&(struct candidate){ &roots->root, path });

	if (fd < 0 || fstat(fd, &status))
		return errno == ENOENT ? "was not found" : "cannot be read";
	if (!is_trusted(&roots->search, &status))
		return "belongs to another user";
	if (status.st_size > MAP_SIZE_LIMIT)
		return "is larger than the limit of 1 GiB";
	char *text = xmalloc((size_t)status.st_size);
	ssize_t got = read(fd, text, (size_t)status.st_size);

	span_table_keep(&jit->image.spans, text);
	if (got < 0)
		return "cannot be read";
	parse(&jit->image, text, (size_t)got);
	return NULL;
}

static void load(struct code_image *image)
{
	struct jit_image *jit = (struct jit_image *)image;

	jit->fault = read_map(jit);
}

static void tell(struct code_image *image, const struct image_listener *listener)
{
	const struct jit_image *jit = (struct jit_image *)image;
	AUTO_FREE char *name = xasprintf("process %d", jit->pid);

	if (jit->fault)
		image_listener_tell(listener, ABSENCE_OF_JIT_MAP, name,
				    "the code that process %d made in memory has no names: "
				    "/tmp/perf-%d.map %s",
				    jit->pid, jit->pid, jit->fault);
	else if (image->lacked_bytes)
		image_listener_tell(listener, ABSENCE_OF_CODE, name,
				    "the code that process %d made in memory was not decoded",
				    jit->pid);
}

struct code_image *jit_image_create(struct image_commons *commons, const struct recorded_file *file)
{
	static const struct image_kind kind = { .load = load, .tell = tell };
	struct jit_image *jit = NEW(struct jit_image);

	code_image_init(&jit->image, &kind, commons, file);
	jit->image.module.name = "[jit]";
	jit->image.absence = "the code was made in memory, and is in no file";
	jit->pid = file->pid;
	return &jit->image;
}
