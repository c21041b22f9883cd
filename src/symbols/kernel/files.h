// Opens the files in which a kernel describes itself, and explains its refusals.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

#define KALLSYMS_SIZE_MAX ((size_t)256 << 20)

// Whether `folder` is a /proc, rather than a saved copy.
bool kernel_folder_is_live(const char *folder);

// Opens a regular file to read.
struct error *kernel_file_open(const char *path, int *fd);

// Appends all of FOLDER/NAME to `contents`. It may have at most `limit` bytes.
struct error *kernel_file_read(const char *folder, const char *name, size_t limit,
			       struct buffer *contents);

// These two take a missing `modules` for an empty one.
struct error *kernel_modules_read(const char *folder, struct buffer *modules);
struct error *kernel_lists_read(const char *folder, struct buffer *kallsyms,
				struct buffer *modules);

struct error *kernel_kcore_open(const char *folder, int *fd);

// Says why a kallsyms has zeroes for addresses, and what to do.
struct error *kernel_addresses_hidden(const char *folder, const char *file);
