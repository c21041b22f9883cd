#include "process/program_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/memory.h"

static const char deleted_suffix[] = " (deleted)";

struct own_rights {
	bool changed;
	VECTOR(gid_t) groups;
};

// The raw calls change this thread alone.
static struct own_rights take_rights(const struct task_status *status)
{
	struct own_rights own = { .changed = geteuid() == 0 && status->uid != 0 };

	if (!own.changed)
		return own;
	int count = getgroups(0, NULL);

	VECTOR_RESERVE(&own.groups, (size_t)count + 1);
	own.groups.count = (size_t)getgroups(count, own.groups.items);
	syscall(SYS_setgroups, status->groups.count, status->groups.items);
	setfsgid(status->gid);
	setfsuid(status->uid);
	return own;
}

static void restore_rights(struct own_rights *own)
{
	int saved = errno;

	if (own->changed) {
		setfsuid(geteuid());
		setfsgid(getegid());
		syscall(SYS_setgroups, own->groups.count, own->groups.items);
	}
	VECTOR_DEINIT(&own->groups);
	errno = saved;
}

int program_files_locate(const struct program_files *files, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, files->root_fd, path, &how, sizeof(how));

	// Without openat2, an absolute link may lead out of the root, but not past the rights.
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		fd = openat(files->root_fd, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
	return fd;
}

// Takes over an O_PATH descriptor. Looking before opening keeps devices and pipes untouched.
static int open_located(const struct program_files *files, int located)
{
	AUTO_CLOSE int owned = located;
	struct stat facts;

	if (owned < 0 || fstat(owned, &facts))
		return -1;
	if (!S_ISREG(facts.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	AUTO_FREE char *name = xasprintf("/proc/self/fd/%d", owned);
	CLEANUP(restore_rights) struct own_rights own = take_rights(&files->status);

	return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int locate_with_rights(const struct program_files *files, const char *path)
{
	CLEANUP(restore_rights) struct own_rights own = take_rights(&files->status);

	return program_files_locate(files, path);
}

static int open_path(void *context, const char *path)
{
	return open_located(context, locate_with_rights(context, path));
}

struct error *program_files_create(pid_t tid, struct program_files **result)
{
	AUTO_DESTROY(program_files) struct program_files *files = NEW(struct program_files);

	files->opener = (struct file_opener){ files, open_path };
	files->root_fd = proc_open(tid, "root", O_PATH | O_DIRECTORY);
	files->root = proc_link(tid, "root");
	if (files->root_fd < 0 || !files->root || !task_status_init(&files->status, tid))
		return error_errno("cannot reach the files of process %d", tid);
	*result = TAKE(files);
	return NULL;
}

void program_files_destroy(struct program_files *files)
{
	cleanup_close(&files->root_fd);
	task_status_deinit(&files->status);
	free(files->root);
	free(files);
}

static bool is_deleted(const char *path)
{
	size_t length = strlen(path), suffix = strlen(deleted_suffix);

	return length > suffix && strcmp(path + length - suffix, deleted_suffix) == 0;
}

static bool is_mapped_file(int fd, const struct mapping *mapping)
{
	struct stat facts;

	return fd >= 0 && !fstat(fd, &facts) && facts.st_ino == mapping->inode;
}

static char *link_of(const struct mapping *mapping)
{
	return xasprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
}

char *program_files_path(const struct program_files *files, pid_t tid,
			 const struct mapping *mapping)
{
	AUTO_FREE char *link = link_of(mapping);
	// The list of mappings writes a newline as \012, and a backslash as itself.
	AUTO_FREE char *exact = strchr(mapping->path, '\\') ? proc_link(tid, link) : NULL;
	const char *path = exact ?: mapping->path;
	size_t root = strlen(files->root);

	if (strncmp(path, files->root, root) == 0 && path[root] == '/')
		path += root;
	if (!is_deleted(path))
		return xstrdup(path);
	// The suffix may be part of the name.
	AUTO_CLOSE int fd = locate_with_rights(files, path);

	return xstrndup(path,
			strlen(path) - (is_mapped_file(fd, mapping) ? 0 : strlen(deleted_suffix)));
}

// A library loaded from a memfd or a removed file is often still open in the program.
static int locate_among_descriptors(pid_t tid, uint64_t inode)
{
	int folder_fd = proc_open(tid, "fd", O_RDONLY | O_DIRECTORY), found = -1;
	DIR *folder = folder_fd < 0 ? NULL : fdopendir(folder_fd);
	struct stat facts;

	if (!folder)
		return -1;
	for (const struct dirent *entry; found < 0 && (entry = readdir(folder));)
		if (!fstatat(folder_fd, entry->d_name, &facts, 0) && facts.st_ino == inode &&
		    S_ISREG(facts.st_mode))
			found = openat(folder_fd, entry->d_name, O_PATH | O_CLOEXEC);
	closedir(folder);
	errno = ENOENT;
	return found;
}

// The path may by now lead to another file, or to none. Some file systems give a mapping another
// inode number than its file, so a mismatch alone does not rule the path out.
static int locate_without_link(const struct program_files *files, pid_t tid,
			       const struct mapping *mapping)
{
	AUTO_FREE char *path = program_files_path(files, tid, mapping);
	AUTO_CLOSE int by_path = locate_with_rights(files, path);
	int path_errno = errno;

	if (is_mapped_file(by_path, mapping))
		return take_fd(&by_path);
	int still_open = locate_among_descriptors(tid, mapping->inode);

	if (still_open >= 0 || is_deleted(mapping->path))
		return still_open;
	errno = path_errno;
	return take_fd(&by_path);
}

int program_files_open_mapped(struct program_files *files, pid_t tid, const struct mapping *mapping,
			      bool is_executable)
{
	AUTO_FREE char *link = link_of(mapping);
	int located = proc_open(tid, is_executable ? "exe" : link, O_PATH);

	// Only root may follow the links in map_files.
	return open_located(files,
			    located < 0 ? locate_without_link(files, tid, mapping) : located);
}
