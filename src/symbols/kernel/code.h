// The text of the kernel and its modules, by address. A page is read when it is first asked for and
// then kept, so its bytes never change. Any number of threads may read at once.
#pragma once

#include "symbols/kernel/symbols.h"
#include "symbols/kernel/vmlinux.h"

struct kernel_code;

// Reads `kcore` in a folder: /proc, or a saved kcore_dir. Of a running kernel, only the pages of
// the regions in `symbols` are ever read; a saved file gives all that it holds.
struct error *kernel_code_open(const char *folder, const struct kernel_symbols *symbols,
			       struct kernel_code **code);

// The code as it was built: without modules, and before the kernel relocated and patched itself.
// Neither `symbols` above nor `image` need outlive the result.
struct error *kernel_code_from_vmlinux(const struct vmlinux *image, uint64_t offset,
				       struct kernel_code **code);

void kernel_code_destroy(struct kernel_code *code);
DEFINE_AUTO_DESTROY(kernel_code)

// Returns how many of the `wanted` bytes at `address` are there, up to the first that is not.
// `*bytes` lasts as long as `code`. kcore shows an unmapped page as zeroes, so a page of nothing
// but zeroes counts as missing.
size_t kernel_code_at(struct kernel_code *code, uint64_t address, size_t wanted,
		      const uint8_t **bytes);

// The first address at or above `address` whose byte is there. False if there is none.
bool kernel_code_next(struct kernel_code *code, uint64_t *address);

// Fails if any code was missing because the file could not be read.
struct error *kernel_code_check(struct kernel_code *code);

// The EM_ value of the CPU that the code is for.
uint16_t kernel_code_machine(const struct kernel_code *code);
