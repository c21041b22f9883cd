#include "base/private_file.h"

#include <dirent.h>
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

// Some file systems have no modes or owners. The file was created no wider than `mode` even there.
static void set_rights(int fd, mode_t mode, const char *path)
{
	uid_t uid;
	gid_t gid;

	fchmod(fd, mode);
	if (sudo_caller(&uid, &gid) && fchown(fd, uid, gid) != 0)
		notice("cannot give %s to user %u: %s", path, uid, strerror(errno));
}

static char *temporary_template(const char *path)
{
	const char *slash = strrchr(path, '/');

	return xasprintf("%.*s.weft-XXXXXX", slash ? (int)(slash - path) + 1 : 0, path);
}

static struct error *create_temporary(struct private_file *file)
{
	AUTO_FREE char *name = temporary_template(file->path);
	AUTO_CLOSE int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		return error_remedy(error_errno("cannot create %s", file->path),
				    "name a file in a directory that you can write to");
	file->temporary = TAKE(name);
	TRY(adopt_copy(file, fd));
	set_rights(file->fd, S_IRUSR | S_IWUSR, file->path);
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

static int open_folder(int at, const char *name)
{
	return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// Not readdir, which allocates and so is not for signal handlers.
static bool find_entry(int folder, char name[NAME_MAX + 1])
{
	union {
		struct dirent64 first;
		char bytes[2 * sizeof(struct dirent64)];
	} entries;
	ssize_t size;

	lseek(folder, 0, SEEK_SET);
	while ((size = getdents64(folder, entries.bytes, sizeof(entries))) > 0) {
		for (const char *at = entries.bytes; at < entries.bytes + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
				memcpy(name, entry->d_name, strlen(entry->d_name) + 1);
				return true;
			}
			at += entry->d_reclen;
		}
	}
	return false;
}

static bool is_empty(int folder)
{
	char name[NAME_MAX + 1];

	return folder >= 0 && !find_entry(folder, name);
}

static void remove_entries(int folder)
{
	char name[NAME_MAX + 1];

	while (find_entry(folder, name)) {
		AUTO_CLOSE int inner = open_folder(folder, name);

		if (inner >= 0)
			remove_entries(inner);
		if (unlinkat(folder, name, inner >= 0 ? AT_REMOVEDIR : 0) != 0)
			return;
	}
}

static struct error *name_another_folder(struct error *error)
{
	return error_remedy(error, "name a new or empty directory");
}

static struct error *check_folder_name(const char *path)
{
	struct stat status;

	if (!*path)
		return error_new("the output's name is empty");
	if (named_descriptor(path) >= 0)
		return name_another_folder(error_new("cannot write a directory to %s", path));
	if (lstat(path, &status) != 0)
		return errno == ENOENT ? NULL : error_errno("cannot create %s", path);

	AUTO_CLOSE int existing = open_folder(AT_FDCWD, path);

	return is_empty(existing)
		       ? NULL
		       : name_another_folder(error_new("cannot create %s: it exists", path));
}

// Under sudo it stays root's until it is published, so nobody can plant anything in it.
static struct error *create_temporary_folder(struct private_folder *folder)
{
	AUTO_FREE char *name = temporary_template(folder->path);
	struct stat status;

	if (!mkdtemp(name))
		return error_remedy(error_errno("cannot create %s", folder->path),
				    "name a place in a directory that you can write to");

	AUTO_CLOSE int fd = open_folder(AT_FDCWD, name);

	if (fd < 0 || fstat(fd, &status) != 0) {
		struct error *error = error_errno("cannot create %s", folder->path);

		rmdir(name);
		return error;
	}
	// Whoever can write beside it may have put another in its place.
	if (!is_trusted_owner(status.st_uid) || !is_empty(fd))
		return error_remedy(
			error_new("cannot create %s: %s is not weft's own", folder->path, name),
			"name a place in a directory that only you can write to");
	fchmod(fd, S_IRWXU);
	folder->fd = take_fd(&fd);
	folder->temporary = TAKE(name);
	return NULL;
}

struct error *private_folder_init(struct private_folder *folder, const char *path)
{
	size_t length = strlen(path);

	// With a slash behind it, a link would be followed.
	while (length > 1 && path[length - 1] == '/')
		length--;
	*folder = (struct private_folder){ .fd = -1, .path = xstrndup(path, length) };
	TRY(check_folder_name(folder->path));
	return create_temporary_folder(folder);
}

struct error *private_folder_add_folder(struct private_folder *folder, const char *name)
{
	AUTO_CLOSE int fd =
		mkdirat(folder->fd, name, S_IRWXU) == 0 ? open_folder(folder->fd, name) : -1;

	if (fd < 0)
		return error_errno("cannot create %s/%s", folder->path, name);
	set_rights(fd, S_IRWXU, folder->path);
	return NULL;
}

struct error *private_folder_append(struct private_folder *folder, const char *name, int *fd)
{
	const int flags = O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC;

	*fd = openat(folder->fd, name, flags);
	if (*fd >= 0)
		return NULL;
	*fd = openat(folder->fd, name, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
	if (*fd < 0)
		return error_errno("cannot create %s/%s", folder->path, name);
	set_rights(*fd, S_IRUSR | S_IWUSR, folder->path);
	return NULL;
}

struct error *private_folder_publish(struct private_folder *folder)
{
	// A folder can be renamed over an empty one, and over nothing else.
	if (rename(folder->temporary, folder->path) != 0)
		return name_another_folder(error_errno("cannot create %s", folder->path));
	free(TAKE(folder->temporary));
	set_rights(folder->fd, S_IRWXU, folder->path);
	return NULL;
}

void private_folder_discard(const struct private_folder *folder)
{
	if (!folder->temporary)
		return;
	remove_entries(folder->fd);
	rmdir(folder->temporary);
}

void private_folder_deinit(struct private_folder *folder)
{
	private_folder_discard(folder);
	if (folder->fd >= 0)
		close(folder->fd);
	free(folder->temporary);
	free(folder->path);
	*folder = (struct private_folder){ .fd = -1 };
}
