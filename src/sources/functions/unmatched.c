#include "sources/functions/unmatched.h"

#include <string.h>

#include "base/memory.h"
#include "symbols/elf/symbol_table.h"

enum {
	MOST_NAMES = 8
};

typedef VECTOR(struct elf_file *) file_list;

static void file_list_deinit(file_list *files)
{
	VECTOR_DEINIT(files);
}

static void add_once(file_list *files, struct elf_file *file)
{
	VECTOR_FOR_EACH(known, files)
		if (strcmp((*known)->path, file->path) == 0)
			return;
	VECTOR_PUSH(files, file);
}

static char *join_names(const file_list *files)
{
	char *text = xstrdup(files->items[0]->name);

	for (size_t i = 1; i < files->count && i <= MOST_NAMES; i++) {
		AUTO_FREE char *before = text;

		text = i < MOST_NAMES ? xasprintf("%s, %s", before, files->items[i]->name)
				      : xasprintf("%s and %zu more", before, files->count - i);
	}
	return text;
}

// A debug file gives the names back, so a missing .symtab does not settle it.
static bool is_stripped(struct elf_file *file)
{
	CLEANUP(symbol_table_deinit) struct symbol_table exported;
	CLEANUP(symbol_table_deinit) struct symbol_table all;

	symbol_table_init(&exported, file, SYMBOLS_EXPORTED);
	symbol_table_init(&all, file, SYMBOLS_ALL);
	return all.list.count == exported.list.count;
}

static char *explain_no_module(const file_list *loaded, const char *module)
{
	const char *slash = module ? strrchr(module, '/') : NULL;

	if (slash && slash[1])
		return xasprintf("MODULE is a file's name, not a path; write @%s", slash + 1);
	if (!module || !loaded->count)
		return xstrdup("weft could not look into the program");

	AUTO_FREE char *names = join_names(loaded);

	return xasprintf("no loaded module matches '%s'; choose among %s", module, names);
}

static char *explain_no_name(const file_list *searched)
{
	AUTO_FREE char *names = join_names(searched);
	bool is_one = searched->count == 1;
	const char *path = is_one ? searched->items[0]->path : "FILE";

	VECTOR_FOR_EACH(file, searched)
		if (!is_stripped(*file))
			return xasprintf("`weft list %s` shows the names in %s", path, names);
	return xasprintf("%s %s stripped, so only exported functions have names; use an unstripped "
			 "build or a debug file, or a name from `weft list %s`",
			 names, is_one ? "is" : "are", path);
}

char *explain_unmatched(const struct modules *modules, const char *option,
			const struct pattern *pattern)
{
	CLEANUP(file_list_deinit) file_list loaded = { 0 };
	CLEANUP(file_list_deinit) file_list searched = { 0 };

	VECTOR_FOR_EACH(module, &modules->list) {
		add_once(&loaded, (*module)->elf);
		if (module_is_meant_by(*module, pattern))
			add_once(&searched, (*module)->elf);
	}

	AUTO_FREE char *text = xasprintf("%s%s%s", pattern->function, pattern->module ? "@" : "",
					 pattern->module ?: "");

	// The commas of a C++ name lie inside its brackets.
	if (text[strcspn(text, ",(<")] == ',')
		return xasprintf("%s '%s' matched no function: %s takes one pattern, so repeat it "
				 "for each",
				 option, text, option);

	AUTO_FREE char *cause = searched.count ? explain_no_name(&searched)
					       : explain_no_module(&loaded, pattern->module);

	return xasprintf("%s '%s' matched no function: %s%s", option, text, cause,
			 searched.count && !pattern->module ? "; a library's functions need @MODULE"
							    : "");
}
