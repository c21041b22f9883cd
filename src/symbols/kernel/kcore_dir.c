#include "symbols/kernel/kcore_dir.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/private_file.h"
#include "symbols/kernel/code.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/table.h"

struct snapshot {
	struct buffer kallsyms, modules, kcore;
};

static void snapshot_deinit(struct snapshot *snapshot)
{
	buffer_deinit(&snapshot->kallsyms);
	buffer_deinit(&snapshot->modules);
	buffer_deinit(&snapshot->kcore);
}

static void put_header(struct buffer *out, uint16_t machine, uint16_t segment_count)
{
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = segment_count,
	};

	buffer_put(out, &header, sizeof(header));
}

// Each run of code is a segment. perf maps only those that are executable.
static void list_segments(struct kernel_code *code, struct buffer *table)
{
	for (uint64_t address = 0; kernel_code_next(code, &address);) {
		const uint8_t *bytes;
		size_t size = kernel_code_at(code, address, SIZE_MAX, &bytes);
		Elf64_Phdr segment = { .p_type = PT_LOAD,
				       .p_flags = PF_R | PF_W | PF_X,
				       .p_vaddr = address,
				       .p_filesz = size,
				       .p_memsz = size,
				       .p_align = KERNEL_PAGE_SIZE };

		buffer_put(table, &segment, sizeof(segment));
		address += size;
	}
}

static struct error *put_kcore(struct buffer *out, struct kernel_code *code, const char *source)
{
	CLEANUP(buffer_deinit) struct buffer table = { 0 };

	list_segments(code, &table);
	TRY(kernel_code_check(code));

	size_t count = table.size / sizeof(Elf64_Phdr);

	if (!count)
		return error_new("%s/kcore has only zeroes where the kernel's code is", source);
	if (count >= PN_XNUM)
		return error_new("%s/kcore has code in more than the limit of %d pieces", source,
				 PN_XNUM - 1);
	put_header(out, kernel_code_machine(code), (uint16_t)count);
	buffer_put(out, table.bytes, table.size);
	for (size_t i = 0; i < count; i++) {
		Elf64_Phdr segment;
		const uint8_t *bytes;

		memcpy(&segment, table.bytes + i * sizeof(segment), sizeof(segment));

		size_t padding = (segment.p_vaddr - out->size) % KERNEL_PAGE_SIZE;

		memset(buffer_reserve(out, padding), 0, padding);
		segment.p_offset = out->size += padding;
		memcpy(out->bytes + sizeof(Elf64_Ehdr) + i * sizeof(segment), &segment,
		       sizeof(segment));
		kernel_code_at(code, segment.p_vaddr, segment.p_filesz, &bytes);
		buffer_put(out, bytes, segment.p_filesz);
	}
	return NULL;
}

static struct error *take_snapshot(const char *source, struct snapshot *snapshot)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	CLEANUP(snapshot_deinit) struct snapshot parsed = { 0 };
	AUTO_CLOSE int fd = -1;

	// A refusal comes before the slow part.
	TRY(kernel_kcore_open(source, &fd));
	TRY(kernel_lists_read(source, &snapshot->kallsyms, &snapshot->modules));
	buffer_put(&parsed.kallsyms, snapshot->kallsyms.bytes, snapshot->kallsyms.size);
	buffer_put(&parsed.modules, snapshot->modules.bytes, snapshot->modules.size);
	TRY(kallsyms_parse(source, &parsed.kallsyms, &parsed.modules, &symbols));
	TRY(kernel_code_open(source, symbols, &code));
	TRY(put_kcore(&snapshot->kcore, code, source));
	return kernel_modules_check_unchanged(source, &snapshot->modules);
}

static bool set_rights(int fd, mode_t mode)
{
	uid_t uid;
	gid_t gid;

	// Some file systems have no modes. It was created no wider even there.
	fchmod(fd, mode);
	return !sudo_caller(&uid, &gid) || fchown(fd, uid, gid) == 0;
}

static struct error *write_file(int folder, const char *path, const char *name,
				const struct buffer *contents)
{
	AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno("cannot create %s/%s", path, name);
	for (size_t done = 0; done < contents->size;) {
		ssize_t put = write(fd, contents->bytes + done, contents->size - done);

		if (put < 0 && errno != EINTR)
			return error_errno("cannot write to %s/%s", path, name);
		done += put > 0 ? (size_t)put : 0;
	}
	if (!set_rights(fd, 0600))
		notice("cannot give %s/%s to the user who ran sudo: %s", path, name,
		       strerror(errno));
	return close(take_fd(&fd)) ? error_errno("cannot write to %s/%s", path, name) : NULL;
}

static struct error *fill_and_publish(int folder, const char *temporary, const char *path,
				      const struct snapshot *snapshot)
{
	TRY(write_file(folder, path, "kallsyms", &snapshot->kallsyms));
	TRY(write_file(folder, path, "modules", &snapshot->modules));
	TRY(write_file(folder, path, "kcore", &snapshot->kcore));
	if (!set_rights(folder, 0700))
		notice("cannot give %s to the user who ran sudo: %s", path, strerror(errno));
	// A folder can take the place of nothing but an empty folder.
	return rename(temporary, path) ? error_errno("cannot create %s", path) : NULL;
}

// Whoever owns the directory could have swapped the new folder for a link, or for another folder.
static int open_new_folder(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_FREE struct dirent **entries = NULL;
	int count = fd < 0 ? -1 : scandirat(fd, ".", &entries, NULL, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	if (count > 2)
		errno = ENOTEMPTY;
	return count < 0 || count > 2 ? -1 : take_fd(&fd);
}

static struct error *write_folder(const char *path, const struct snapshot *snapshot)
{
	AUTO_FREE char *temporary = xasprintf("%s.weft-XXXXXX", path);

	if (!mkdtemp(temporary))
		return error_remedy(error_errno("cannot create %s", path),
				    "name a folder in a directory that you can write to");

	AUTO_CLOSE int folder = open_new_folder(temporary);
	struct error *error = folder < 0 ? error_errno("cannot create %s", path)
					 : fill_and_publish(folder, temporary, path, snapshot);

	if (error && folder >= 0) {
		unlinkat(folder, "kallsyms", 0);
		unlinkat(folder, "modules", 0);
		unlinkat(folder, "kcore", 0);
	}
	if (error)
		rmdir(temporary);
	return error;
}

struct error *kcore_dir_save(const char *source, const char *path)
{
	CLEANUP(snapshot_deinit) struct snapshot snapshot = { 0 };
	AUTO_FREE char *name = xstrdup(path);
	struct stat status;

	for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
		name[--length] = 0;
	if (!*name)
		return error_new("the output's name is empty");
	if (lstat(name, &status) == 0)
		return error_remedy(error_new("cannot create %s: it exists", name),
				    "move it away, or name another folder");
	TRY(take_snapshot(source, &snapshot));
	return write_folder(name, &snapshot);
}
