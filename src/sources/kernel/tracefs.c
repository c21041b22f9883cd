#include "sources/kernel/tracefs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"

static int open_file_system(const char *type, long magic, const char *usual_place)
{
	struct statfs mounted;

	if (statfs(usual_place, &mounted) == 0 && mounted.f_type == magic)
		return open(usual_place, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

int tracefs_open(void)
{
	return open_file_system("tracefs", TRACEFS_MAGIC, TRACEFS);
}

int debugfs_open(void)
{
	return open_file_system("debugfs", DEBUGFS_MAGIC, "/sys/kernel/debug");
}
