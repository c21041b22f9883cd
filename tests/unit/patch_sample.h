// Finds the library built from patch_sample.S, and plans files.
#pragma once

#include <fcntl.h>
#include <libgen.h>

#include "base/memory.h"
#include "patch/plan.h"
#include "unit.h"

// It lies beside the test. The caller frees the result.
static inline char *sample_path(const char *name)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

	assert_non_null(self);
	return xasprintf("%s/%s", dirname(self), name);
}

// For a sample whose compiler may be missing. Outside CI, its absence skips the test.
static inline char *optional_sample_path(const char *name)
{
	char *path = sample_path(name);

	if (access(path, F_OK) && !getenv("CI")) {
		free(TAKE(path));
		skip();
	}
	return path;
}

static inline struct elf_file *open_elf(const char *path)
{
	struct elf_file *file = NULL;
	int fd = own_file_opener.open(NULL, path);

	assert_true(fd >= 0);
	assert_ok(elf_file_open(fd, path, &own_file_opener, &file));
	return file;
}
