// An executable or shared library, checked once so that the rest of weft can trust its layout.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/vector.h"

// Opens files as the traced program would: inside its root, and with its rights.
struct file_opener {
	void *context;
	int (*open)(void *context, const char *path); // a regular file to read, or -1 and errno
};

// For files named on weft's own command line.
extern const struct file_opener own_file_opener;

struct elf_segment {
	uint64_t address, memory_size, offset, file_size;
	bool executable, writable;
};

struct elf_file {
	char *path;
	const char *name;        // the last part of `path`
	char *build_id;          // hex, or NULL
	const char *interpreter; // or NULL
	uint64_t entry;
	bool position_independent;
	bool for_glibc;                      // by its interpreter or its ABI note
	VECTOR(struct elf_segment) segments; // the loaded ones, in address order
	struct elf_contents *contents;
};

// Takes over `fd`. A malformed or cut file, or one for another CPU, is an error. `opener` is used
// during this call and later ones to look for separate debug files, and must outlive the file.
struct error *elf_file_open(int fd, const char *path, const struct file_opener *opener,
			    struct elf_file **file);
void elf_file_destroy(struct elf_file *file);
DEFINE_AUTO_DESTROY(elf_file)
