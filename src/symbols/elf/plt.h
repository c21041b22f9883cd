// The stubs through which a file calls functions that the loader finds for it.
#pragma once

#include "symbols/elf/elf_file.h"

struct plt_stub {
	uint64_t address, size;
	const char *target; // lasts as long as the file; NULL if no symbol is named
	uint64_t resolver;  // for an indirect function of the file's own, or 0
};

struct plt_stubs {
	VECTOR(struct plt_stub) list; // in no order; together they cover the PLT's sections
};

void plt_stubs_init(struct plt_stubs *stubs, struct elf_file *file);
void plt_stubs_deinit(struct plt_stubs *stubs);
