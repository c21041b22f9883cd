#include "base/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"

static bool read_number(const char *text, uint64_t most, uint64_t *number)
{
	if (!text)
		return false;

	struct error *error = parse_count(text, most, number);
	bool valid = !error;

	error_free(error);
	return valid;
}

static struct error *read_sudo_id(const char *name, uint32_t *id)
{
	const char *text = getenv(name);
	uint64_t number;

	// To chown and setresuid, the largest id means "leave it as it is".
	if (!read_number(text, UINT32_MAX - 1, &number))
		return text ? error_new("%s is '%s', which is not an id", name, text)
			    : error_new("%s is not set, so weft cannot tell who ran sudo", name);
	*id = (uint32_t)number;
	return NULL;
}

static struct error *read_sudo_ids(uid_t *uid, gid_t *gid)
{
	// Not getpwuid, which would overwrite an entry that a caller holds.
	struct passwd entry, *found = NULL;
	char strings[16384];

	TRY(read_sudo_id("SUDO_UID", uid));
	if (getenv("SUDO_GID"))
		return read_sudo_id("SUDO_GID", gid);
	if (getpwuid_r(*uid, &entry, strings, sizeof(strings), &found) != 0 || !found)
		return error_new("SUDO_GID is not set, and user %u is not in the password database",
				 *uid);
	*gid = found->pw_gid;
	return NULL;
}

static bool is_under_sudo(void)
{
	return geteuid() == 0 && (getenv("SUDO_UID") || getenv("SUDO_GID"));
}

struct error *sudo_caller_check(void)
{
	uid_t uid = 0;
	gid_t gid = 0;

	return is_under_sudo() ? error_remedy(read_sudo_ids(&uid, &gid),
					      "set SUDO_UID and SUDO_GID to the caller's numbers, "
					      "or unset both to stay root")
			       : NULL;
}

bool sudo_caller(uid_t *uid, gid_t *gid)
{
	*uid = 0;
	*gid = 0;
	if (!is_under_sudo())
		return false;

	struct error *error = read_sudo_ids(uid, gid);
	bool is_known = !error;

	error_free(error);
	return is_known;
}

// Returns the descriptor that a name such as /dev/stdout stands for, or -1. These names are links,
// but to what the caller opened for us, so they are neither followed nor replaced.
static int named_descriptor(const char *path)
{
	static const char *const streams[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr" };
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };

	if (strcmp(path, "-") == 0)
		return STDOUT_FILENO;
	for (size_t i = 0; i < ARRAY_LENGTH(streams); i++) {
		if (strcmp(path, streams[i]) == 0)
			return (int)i;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
		size_t length = strlen(folders[i]);
		uint64_t fd;

		if (strncmp(path, folders[i], length) == 0 &&
		    read_number(path + length, INT_MAX, &fd))
			return (int)fd;
	}
	return -1;
}

// Stays clear of a closed stdout or stderr, whose text would otherwise land in the file.
static struct error *adopt_copy(struct private_file *file, int fd)
{
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return file->fd < 0 ? error_errno("cannot write to %s", file->path) : NULL;
}

static bool is_trusted_owner(uid_t owner)
{
	uid_t uid;
	gid_t gid;

	return owner == 0 || owner == geteuid() || (sudo_caller(&uid, &gid) && owner == uid);
}

static struct error *check_in_place(const char *path, const struct stat *status)
{
	if (S_ISCHR(status->st_mode))
		return NULL;
	if (!S_ISFIFO(status->st_mode))
		return error_remedy(
			error_new("cannot write to %s: it is %s", path,
				  S_ISDIR(status->st_mode) ? "a directory" : "not a file"),
			"name a file to create");
	if (!is_trusted_owner(status->st_uid))
		return error_remedy(
			error_new("cannot write to %s: it is another user's pipe", path),
			"name a file, or a pipe of your own");
	return NULL;
}

static struct error *open_in_place(struct private_file *file, const struct stat *seen)
{
	TRY(check_in_place(file->path, seen));

	AUTO_CLOSE int fd = open(file->path, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	struct stat opened;

	if (fd < 0 || fstat(fd, &opened) != 0)
		return error_errno("cannot write to %s", file->path);
	// The name may have changed hands since it was seen.
	TRY(check_in_place(file->path, &opened));
	return adopt_copy(file, fd);
}

// Some file systems have no modes or owners. The file was created no wider than 0600 even there.
static void set_rights(const struct private_file *file)
{
	uid_t uid;
	gid_t gid;

	fchmod(file->fd, S_IRUSR | S_IWUSR);
	if (sudo_caller(&uid, &gid) && fchown(file->fd, uid, gid) != 0)
		notice("cannot give %s to user %u: %s", file->path, uid, strerror(errno));
}

static struct error *create_temporary(struct private_file *file)
{
	const char *slash = strrchr(file->path, '/');
	int folder_length = slash ? (int)(slash - file->path) + 1 : 0;
	AUTO_FREE char *name = xasprintf("%.*s.weft-XXXXXX", folder_length, file->path);
	AUTO_CLOSE int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		return error_remedy(error_errno("cannot create %s", file->path),
				    "name a file in a directory that you can write to");
	file->temporary = TAKE(name);
	TRY(adopt_copy(file, fd));
	set_rights(file);
	return NULL;
}

static struct error *open_target(struct private_file *file)
{
	int inherited = named_descriptor(file->path);
	struct stat status;

	if (!*file->path)
		return error_new("the output's name is empty");
	if (inherited >= 0)
		return adopt_copy(file, inherited);
	if (lstat(file->path, &status) != 0)
		return errno == ENOENT ? create_temporary(file)
				       : error_errno("cannot create %s", file->path);
	if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
		return create_temporary(file);
	return open_in_place(file, &status);
}

struct error *private_file_init(struct private_file *file, const char *path)
{
	*file = (struct private_file){ .fd = -1, .path = xstrdup(path) };

	struct error *error = open_target(file);

	if (error)
		private_file_deinit(file);
	return error;
}

struct error *private_file_publish(struct private_file *file, bool keep_old)
{
	if (!file->temporary)
		return NULL;

	AUTO_FREE char *old = xasprintf("%s.old", file->path);

	// ext4 first flushes a file that is renamed over another, which can take seconds.
	if (keep_old && access(file->path, F_OK) == 0)
		unlink(old);
	if (keep_old && rename(file->path, old) != 0 && errno != ENOENT)
		return error_remedy(error_errno("cannot rename %s to %s", file->path, old),
				    "move it away, or name another file");
	if (rename(file->temporary, file->path) != 0)
		return error_errno("cannot create %s", file->path);
	free(TAKE(file->temporary));
	return NULL;
}

void private_file_deinit(struct private_file *file)
{
	if (file->path && file->fd >= 0)
		close(file->fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	*file = (struct private_file){ .fd = -1 };
}
