#include "view/page_files.h"

#include <string.h>

#include "base/memory.h"

extern const struct embedded_file page_files[];

const struct embedded_file *page_file_find(const char *path)
{
	return *path == '/' ? embedded_find(page_files, path[1] ? path + 1 : "index.html") : NULL;
}

const char *page_file_type(const struct embedded_file *file)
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
