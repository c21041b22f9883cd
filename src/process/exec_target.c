#include "process/exec_target.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/memory.h"
#include "process/program_files.h"

enum {
	SCRIPT_DEPTH_MAX = 5,
	SCRIPT_LINE_SIZE = 256
};

static int locate(const struct program_files *files, pid_t tid, int directory_fd, const char *path)
{
	static const char own_proc[] = "/proc/self/";

	if (strncmp(path, own_proc, strlen(own_proc)) == 0)
		return proc_open(tid, path + strlen(own_proc), O_PATH);
	if (path[0] == '/')
		return program_files_locate(files, path);

	AUTO_FREE char *name = xasprintf("fd/%d", directory_fd);
	AUTO_CLOSE int base = proc_open(tid, directory_fd == AT_FDCWD ? "cwd" : name, O_PATH);

	return *path ? openat(base, path, O_PATH | O_CLOEXEC) : take_fd(&base);
}

static bool grants_privileges(int fd, const char *name, const struct stat *facts,
			      const struct task_status *status)
{
	const mode_t set_gid = S_ISGID | S_IXGRP;
	struct statvfs mount;

	if (status->no_new_privileges || (!fstatvfs(fd, &mount) && mount.f_flag & ST_NOSUID))
		return false;
	return (facts->st_mode & S_ISUID && facts->st_uid != status->uid) ||
	       ((facts->st_mode & set_gid) == set_gid && facts->st_gid != status->gid) ||
	       (status->uid != 0 && getxattr(name, "security.capability", NULL, 0) > 0);
}

// The caller frees the result, which is NULL unless the file is a script.
static char *script_interpreter(const char *name)
{
	AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char line[SCRIPT_LINE_SIZE] = "";

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 2 || strncmp(line, "#!", 2) != 0)
		return NULL;
	const char *start = line + 2 + strspn(line + 2, " \t");

	return xstrndup(start, strcspn(start, " \t\n"));
}

bool exec_gains_privileges(pid_t tid, int directory_fd, const char *path)
{
	AUTO_DESTROY(program_files) struct program_files *files = NULL;
	AUTO_FREE char *next = xstrdup(path);

	error_free(program_files_create(tid, &files));
	for (int depth = 0; files && next && depth < SCRIPT_DEPTH_MAX; depth++) {
		AUTO_CLOSE int fd = locate(files, tid, depth ? AT_FDCWD : directory_fd, next);
		AUTO_FREE char *name = xasprintf("/proc/self/fd/%d", fd);
		struct stat facts;

		if (fd < 0 || fstat(fd, &facts) || !S_ISREG(facts.st_mode))
			return false;
		free(next);
		next = script_interpreter(name);
		if (!next)
			return grants_privileges(fd, name, &facts, &files->status);
	}
	return false;
}
