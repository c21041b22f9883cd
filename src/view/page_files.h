// The files of src/view/page, which are built into the program.
#pragma once

#include <stddef.h>

struct page_file {
	const char *name;
	const char *bytes;
	size_t size;
};

// For the path of a request: "/" or "/NAME". NULL if there is none.
const struct page_file *page_file_find(const char *path);

const char *page_file_type(const struct page_file *file);
