#include "symbols/elf/vdso.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct error *vdso_open(struct elf_file **file)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return error_new("there is no vDSO");
	// The table of sections comes last.
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || write(fd, header, size) != (ssize_t)size)
		return error_errno("cannot copy the vDSO");
	return elf_file_open_native(take_fd(&fd), "[vdso]", &own_file_opener, file);
}
