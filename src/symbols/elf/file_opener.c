#include "symbols/elf/file_opener.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum {
	DEPTH_LIMIT = 64,
	LINK_LIMIT = 40, // as the kernel's
};

static int fail(int errnum)
{
	errno = errnum;
	return -1;
}

// Merely opening a device can act on it, so this looks first. It looks again in case the file was
// swapped meanwhile, and O_NONBLOCK keeps a pipe from waiting for a writer then.
static int open_regular(int folder, const char *path, bool follow)
{
	struct stat status;

	if (fstatat(folder, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW))
		return -1;
	if (!S_ISREG(status.st_mode))
		return fail(S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
	AUTO_CLOSE int fd =
		openat(folder, path,
		       O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (follow ? 0 : O_NOFOLLOW));

	if (fd < 0 || fstat(fd, &status))
		return -1;
	return S_ISREG(status.st_mode) ? take_fd(&fd) : fail(EINVAL);
}

static int open_own_file(void *context, const char *path)
{
	return open_regular(AT_FDCWD, path, true);
}

const struct file_opener own_file_opener = { .open = open_own_file };

// This is openat2's RESOLVE_IN_ROOT by hand, since older kernels and many sandboxes lack the call.
struct walk {
	int folders[DEPTH_LIMIT + 1]; // from the root, which is the caller's, to the current one
	int depth, links;
	char *path, *rest; // `rest` is what remains of `path`
};

static void climb_to(struct walk *walk, int depth)
{
	while (walk->depth > depth)
		close(walk->folders[walk->depth--]);
}

static void walk_deinit(struct walk *walk)
{
	climb_to(walk, 0);
	free(walk->path);
}

static int follow_link(struct walk *walk, const char *target)
{
	if (++walk->links > LINK_LIMIT)
		return fail(ELOOP);
	char *path = walk->rest ? xasprintf("%s/%s", target, walk->rest) : xstrdup(target);

	free(walk->path);
	walk->path = walk->rest = path;
	if (target[0] == '/')
		climb_to(walk, 0);
	return 0;
}

static int descend(struct walk *walk, const char *name)
{
	if (walk->depth == DEPTH_LIMIT)
		return fail(ENAMETOOLONG);
	int fd = openat(walk->folders[walk->depth], name,
			O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0)
		walk->folders[++walk->depth] = fd;
	return fd;
}

int file_open_in_root(int root, const char *path)
{
	CLEANUP(walk_deinit) struct walk walk = { .folders = { root }, .path = xstrdup(path) };
	char target[PATH_MAX];

	walk.rest = walk.path;
	for (const char *name; (name = strsep(&walk.rest, "/"));) {
		if (strcmp(name, "..") == 0)
			climb_to(&walk, walk.depth - (walk.depth > 0));
		if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		int folder = walk.folders[walk.depth];
		ssize_t length = readlinkat(folder, name, target, sizeof(target) - 1);

		if (length < 0 && !walk.rest)
			return open_regular(folder, name, false);
		target[length < 0 ? 0 : length] = 0;
		if ((length < 0 ? descend(&walk, name) : follow_link(&walk, target)) < 0)
			return -1;
	}
	return fail(EISDIR);
}
