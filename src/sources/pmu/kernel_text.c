#include "sources/pmu/kernel_text.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/pmu/system.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/kcore_dir.h"

static int mount_nowhere(void)
{
	AUTO_CLOSE int setup = (int)syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC);

	if (setup < 0 || syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);
}

// Each line is cut down to what stays while the module is loaded: its name and address.
static struct error *list_modules(const char *folder, struct buffer *list)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	TRY(kernel_modules_read(folder, &text));
	buffer_put_u8(&text, 0);
	buffer_put_u8(list, '\n');
	for (char *rest = (char *)text.bytes, *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *address = strstr(line, " 0x") ?: "";

		buffer_put(list, line, strcspn(line, " "));
		buffer_put(list, address, *address ? 1 + strcspn(address + 1, " ") : 0);
		buffer_put_u8(list, '\n');
	}
	buffer_put_u8(list, 0);
	return NULL;
}

static bool has_all_of(const struct buffer *list, const struct buffer *others)
{
	for (const char *line = (const char *)others->bytes, *end; (end = strchr(line + 1, '\n'));
	     line = end)
		if (!memmem(list->bytes, list->size, line, (size_t)(end - line) + 1))
			return false;
	return true;
}

static char *path_of(const struct kernel_text *text, const char *name)
{
	return xasprintf("/proc/self/fd/%d/%s", text->mount_fd, name);
}

struct error *kernel_text_init(struct kernel_text *text)
{
	*text = (struct kernel_text){ mount_nowhere() };
	if (text->mount_fd < 0)
		return error_remedy(error_errno("cannot make room for the kernel's text"),
				    "run weft with sudo");
	AUTO_FREE char *folder = path_of(text, "kcore_dir");

	TRY(kcore_dir_save(pmu_system.proc_folder, folder));
	TRY(list_modules(folder, &text->modules));
	text->folder = TAKE(folder);
	return NULL;
}

void kernel_text_deinit(struct kernel_text *text)
{
	cleanup_close(&text->mount_fd);
	free(text->folder);
	buffer_deinit(&text->modules);
}

struct error *kernel_text_refresh(struct kernel_text *text)
{
	CLEANUP(buffer_deinit) struct buffer now = { 0 };
	AUTO_FREE char *folder = path_of(text, "later");

	TRY(list_modules(pmu_system.proc_folder, &now));
	if (has_all_of(&text->modules, &now))
		return NULL;
	if (!has_all_of(&now, &text->modules))
		return error_new("others were removed, whose code is kept in its place");
	TRY(kcore_dir_save(pmu_system.proc_folder, folder));
	if (renameat2(AT_FDCWD, folder, AT_FDCWD, text->folder, RENAME_EXCHANGE))
		return error_errno("cannot replace the copy of the kernel's text");
	return NULL;
}
