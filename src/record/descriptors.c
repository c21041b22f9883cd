#include "record/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/cleanup.h"

void descriptors_prepare(void)
{
	struct rlimit limit;
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	cleanup_close(&fd);
	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

void descriptors_release_inherited(void)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		// All of our own are closed on exec, and nothing inherited can be.
		if (entry->d_name[0] == '.' || fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0)
			continue;
		if (fd < STDERR_FILENO)
			dup2(nothing, fd);
		else
			close(fd);
	}
	closedir(folder);
}
