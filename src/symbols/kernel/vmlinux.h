// A kernel's ELF file. KASLR runs it at its own addresses plus one offset, which may wrap around.
#pragma once

#include "symbols/kernel/symbols.h"

struct vmlinux_section {
	uint64_t address, size, offset;
	bool has_bytes; // not so in a file of debug information alone
};

struct vmlinux {
	char *path;
	char *build_id; // hex, or NULL
	uint16_t machine;
	VECTOR(struct vmlinux_section) code;
	int fd;
	struct Elf *elf;
};

struct error *vmlinux_open(const char *path, struct vmlinux **image);
// Takes over `fd`.
struct error *vmlinux_adopt(int fd, const char *path, struct vmlinux **image);
void vmlinux_destroy(struct vmlinux *image);
DEFINE_AUTO_DESTROY(vmlinux)

// Fails if the file is known to be of another build. `build_id` is hex, or NULL if it is unknown.
struct error *vmlinux_check_build_id(const struct vmlinux *image, const char *build_id);

// The offset at which `symbol` ran at `address`. perf.data gives this for _text or _stext, and on
// x86-64 those two are found even in a stripped file.
struct error *vmlinux_find_offset(const struct vmlinux *image, const char *symbol, uint64_t address,
				  uint64_t *offset);

// Fails unless the kernel could have run at that offset.
struct error *vmlinux_check_offset(const struct vmlinux *image, uint64_t offset);

// The table has the file's own sizes, and no modules. `image` need not outlive it.
struct error *kernel_symbols_from_vmlinux(const struct vmlinux *image, uint64_t offset,
					  struct kernel_symbols **symbols);
