#include "view/page_files.h"

#include <string.h>

#include "base/memory.h"

extern const struct page_file page_table[];

const struct page_file *page_file_find(const char *path)
{
	if (*path++ != '/')
		return NULL;
	for (const struct page_file *file = page_table; file->name; file++)
		if (strcmp(file->name, *path ? path : "index.html") == 0)
			return file;
	return NULL;
}

const char *page_file_type(const struct page_file *file)
{
	static const char *const types[][2] = {
		{ ".css", "text/css; charset=utf-8" },
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript; charset=utf-8" },
		{ ".svg", "image/svg+xml" },
	};
	const char *extension = strrchr(file->name, '.');

	for (size_t i = 0; extension && i < ARRAY_LENGTH(types); i++)
		if (strcmp(extension, types[i][0]) == 0)
			return types[i][1];
	return "application/octet-stream";
}
