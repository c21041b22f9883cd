#include "record/snapshot_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/vector.h"

#define EXTENSION ".weft"
#define OLD ".old"

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool is_stream(const char *output)
{
	struct stat status;

	if (strcmp(output, "-") == 0)
		return true;
	if (lstat(output, &status) != 0 || S_ISREG(status.st_mode))
		return false;
	// Any other link is replaced by the trace.
	return !S_ISLNK(status.st_mode) || after(output, "/dev/") || after(output, "/proc/");
}

char *snapshot_stem(const char *output)
{
	const char *dot = strrchr(output, '.');

	if (is_stream(output))
		return xstrdup("trace");
	return dot && strcmp(dot, EXTENSION) == 0 ? xstrndup(output, (size_t)(dot - output))
						  : xstrdup(output);
}

char *snapshot_free_path(const char *stem, uint64_t *number)
{
	for (struct stat status;; ++*number) {
		AUTO_FREE char *path = xasprintf("%s.%" PRIu64 EXTENSION, stem, *number);

		if (lstat(path, &status) != 0)
			return TAKE(path);
	}
}

void snapshots_claim_names(int output_fd)
{
	struct stat status;

	if (!fstat(output_fd, &status) && S_ISREG(status.st_mode))
		flock(output_fd, LOCK_EX | LOCK_NB);
}

static struct error *check_unlocked(const char *path)
{
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 || !flock(fd, LOCK_SH | LOCK_NB) || errno != EWOULDBLOCK)
		return NULL;
	return error_remedy(
		error_new("another flight recorder is writing %s and its snapshots", path),
		"give this one another name with -o");
}

struct error *snapshots_check_unclaimed(const char *output)
{
	AUTO_FREE char *stem = snapshot_stem(output);
	AUTO_FREE char *whole = xasprintf("%s" EXTENSION, stem);

	return check_unlocked(whole) ?: check_unlocked(stem);
}

// What follows "BASE.N.weft" in the name, or NULL.
static const char *ending_of(const char *name, const char *base)
{
	const char *rest = after(name, base);

	if (!rest || rest[0] != '.' || rest[1] < '1' || rest[1] > '9')
		return NULL;
	return after(rest + 1 + strspn(rest + 1, "0123456789"), EXTENSION);
}

struct earlier_snapshots {
	VECTOR(char *) paths;
	uint64_t generations; // that were set aside before
};

static struct earlier_snapshots find_earlier(const char *stem)
{
	const char *slash = strrchr(stem, '/'), *base = slash ? slash + 1 : stem;
	AUTO_FREE char *prefix = xstrndup(stem, (size_t)(base - stem));
	DIR *folder = opendir(*prefix ? prefix : ".");
	struct earlier_snapshots found = { 0 };

	if (!folder)
		return found;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *ending = ending_of(entry->d_name, base);

		if (ending && !*ending)
			VECTOR_PUSH(&found.paths, xasprintf("%s%s", prefix, entry->d_name));
		else if (ending && (ending = after(ending, OLD)))
			found.generations =
				larger(found.generations, strtoull(ending, NULL, 10) ?: 1);
	}
	closedir(folder);
	return found;
}

static bool set_aside(const char *path, const char *ending)
{
	AUTO_FREE char *old = xasprintf("%s%s", path, ending);
	struct stat status;

	if (lstat(old, &status) == 0)
		errno = EEXIST;
	else if (rename(path, old) == 0)
		return true;
	notice("cannot rename %s, which is not of this recording, to %s: %s", path, old,
	       strerror(errno));
	return false;
}

void snapshots_set_aside(const char *stem)
{
	struct earlier_snapshots earlier = find_earlier(stem);
	AUTO_FREE char *ending = earlier.generations
					 ? xasprintf(OLD "%" PRIu64, earlier.generations + 1)
					 : xstrdup(OLD);
	bool moved = false;

	VECTOR_FOR_EACH(path, &earlier.paths) {
		moved |= set_aside(*path, ending);
		free(*path);
	}
	VECTOR_DEINIT(&earlier.paths);
	if (moved)
		notice("earlier snapshots are now %s.*" EXTENSION "%s", stem, ending);
}
