#include "symbols/kernel/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "symbols/elf/elf_file.h"

#define MODULES_SIZE_MAX ((size_t)4 << 20)
#define READ_SIZE ((size_t)65536)
#define END_LOCKDOWN                                                                               \
	"boot with lockdown=integrity or without lockdown, or use this kernel's vmlinux"
#define SAVE_AGAIN "save the folder again as root, with kernel.kptr_restrict at 0 or 1"

bool kernel_folder_is_live(const char *folder)
{
	struct statfs status;

	return statfs(folder, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

struct error *kernel_file_open(const char *path, int *fd)
{
	*fd = own_file_opener.open(NULL, path);
	if (*fd >= 0)
		return NULL;
	return errno == EINVAL ? error_new("cannot read %s: it is not a regular file", path)
			       : error_errno("cannot read %s", path);
}

struct error *kernel_file_read(const char *folder, const char *name, size_t limit,
			       struct buffer *contents)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_CLOSE int fd = -1;

	TRY(kernel_file_open(path, &fd));
	// Files in /proc and /sys do not know their size.
	for (size_t total = 0; total <= limit;) {
		ssize_t got = read(fd, buffer_reserve(contents, READ_SIZE), READ_SIZE);

		if (got == 0)
			return NULL;
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return error_errno("cannot read %s", path);
		contents->size += (size_t)got;
		total += (size_t)got;
	}
	return error_new("%s is larger than the limit of %zu KiB", path, limit >> 10);
}

struct error *kernel_modules_read(const char *folder, struct buffer *modules)
{
	struct error *error = kernel_file_read(folder, "modules", MODULES_SIZE_MAX, modules);

	if (error && error->errnum != ENOENT)
		return error;
	error_free(error);
	return NULL;
}

struct error *kernel_lists_read(const char *folder, struct buffer *kallsyms, struct buffer *modules)
{
	struct error *error = kernel_file_read(folder, "kallsyms", KALLSYMS_SIZE_MAX, kallsyms);

	if (error && error->errnum == ENOENT)
		return error_remedy(
			error,
			kernel_folder_is_live(folder)
				? "use a kernel that was built with CONFIG_KALLSYMS"
				: "name a mounted /proc, or a kcore_dir of `perf record --kcore`");
	TRY(error);
	return kernel_modules_read(folder, modules);
}

// The first line of a small file, or "". The caller frees it.
static char *read_setting(const char *folder, const char *name)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	error_free(kernel_file_read(folder, name, READ_SIZE, &text));
	buffer_put_u8(&text, 0);
	return xstrndup((char *)text.bytes, strcspn((char *)text.bytes, "\n"));
}

// The kernel shows addresses to those with CAP_SYSLOG if kptr_restrict is at most 1, and to
// everyone if it is 0 and perf_event_paranoid is at most 1.
struct error *kernel_addresses_hidden(const char *folder, const char *file)
{
	if (!kernel_folder_is_live(folder))
		return error_remedy(error_new("%s/%s has no addresses: the kernel hid them "
					      "from the user who saved it",
					      folder, file),
				    SAVE_AGAIN);

	AUTO_FREE char *restriction = read_setting(folder, "sys/kernel/kptr_restrict");
	AUTO_FREE char *paranoia = read_setting(folder, "sys/kernel/perf_event_paranoid");
	const char *privilege =
		geteuid() ? "run with sudo" : "run with CAP_SYSLOG, outside any user namespace";

	if (strcmp(restriction, "2") == 0)
		return error_remedy(error_new("%s/kallsyms hides its addresses from everyone: "
					      "kernel.kptr_restrict is 2",
					      folder),
				    "run `sudo sysctl kernel.kptr_restrict=1`, and weft as root");
	if (strcmp(restriction, "0") == 0)
		return error_remedy(
			error_new("%s/kallsyms hides its addresses from a process without "
				  "CAP_SYSLOG: kernel.perf_event_paranoid is %s",
				  folder, *paranoia ? paranoia : "absent"),
			"%s, or run `sudo sysctl kernel.perf_event_paranoid=1`", privilege);
	return error_remedy(error_new("%s/kallsyms hides its addresses from a process without "
				      "CAP_SYSLOG: kernel.kptr_restrict is %s",
				      folder, *restriction ? restriction : "unknown"),
			    "%s", privilege);
}

// A capability in a user namespace counts for nothing here. The first namespace maps every id.
static bool has_raw_io(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	AUTO_FREE char *ids = read_setting("/proc/self", "uid_map");

	return (!*ids || strstr(ids, " 4294967295")) && syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[0].effective & CAP_TO_MASK(CAP_SYS_RAWIO));
}

// The kernel answers EPERM both to a process without CAP_SYS_RAWIO and under lockdown.
static struct error *explain_kcore(struct error *error, const char *path)
{
	if (error->errnum == ENOENT)
		return error_remedy(error, "use a kernel that was built with CONFIG_PROC_KCORE, "
					   "or this kernel's vmlinux");
	if (!error->errnum)
		return error_remedy(error, "run outside the container that masks it, "
					   "or use this kernel's vmlinux");
	if (error->errnum != EPERM && error->errnum != EACCES)
		return error;

	AUTO_FREE char *lockdown = read_setting("/sys/kernel/security", "lockdown");

	if (strstr(lockdown, "[confidentiality]")) {
		error_free(error);
		return error_remedy(
			error_new("cannot read %s: the kernel is in lockdown, for confidentiality",
				  path),
			END_LOCKDOWN);
	}
	if (has_raw_io() && !geteuid() && !*lockdown && error->errnum == EPERM) {
		error_free(error);
		return error_remedy(
			error_new("cannot read %s: the kernel refuses even root, as in lockdown",
				  path),
			END_LOCKDOWN);
	}
	if (has_raw_io() && !geteuid())
		return error_remedy(error, "allow it in the security policy, such as AppArmor's or "
					   "SELinux's, or use this kernel's vmlinux");
	return error_remedy(error, geteuid()
					   ? "run with sudo: it takes root and CAP_SYS_RAWIO"
					   : "run with CAP_SYS_RAWIO, outside any user namespace");
}

struct error *kernel_kcore_open(const char *folder, int *fd)
{
	AUTO_FREE char *path = xasprintf("%s/kcore", folder);
	struct error *error = kernel_file_open(path, fd);

	if (error && kernel_folder_is_live(folder))
		return explain_kcore(error, path);
	if (error && error->errnum == ENOENT)
		return error_remedy(error, "name a kcore_dir of `perf record --kcore`, "
					   "or use the kernel's vmlinux");
	return error;
}
