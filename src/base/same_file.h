// Tells whether two names or descriptors lead to one file, so that no output replaces an input.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// `path` may be NULL.
static inline bool is_file_at(const struct stat *file, const char *path)
{
	struct stat other;

	return path && stat(path, &other) == 0 && is_same_file(file, &other);
}
