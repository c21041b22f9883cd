// Reads any bytes as one of a kernel's files, and aborts if the result is unsound.
#pragma once

#include <stddef.h>

#include "symbols/kernel/symbols.h"

enum kernel_input {
	KERNEL_INPUT_LISTS, // kallsyms, then a form feed and modules
	KERNEL_INPUT_KCORE,
	KERNEL_INPUT_VMLINUX,
	KERNEL_INPUT_NOTES,
	KERNEL_INPUT_COUNT,
};

void kernel_table_check(const struct kernel_symbols *symbols);

// Returns whether the bytes were accepted. Files are written in `folder`.
bool kernel_check_bytes(const char *folder, enum kernel_input input, const uint8_t *bytes,
			size_t size);

// These manage a folder for such files. The first returns its path, which the last frees.
char *scratch_create(void);
void scratch_put(const char *folder, const char *name, const void *bytes, size_t size);
void scratch_remove(char *folder);
