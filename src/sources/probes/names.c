#include "sources/probes/names.h"

#include <fnmatch.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

static bool is_mark(const char *name)
{
	static const char *const globs[] = {
		"__pfx_*",      "__cfi_*",         "_text",
		"_[se]text",    "_[se]inittext",   "__*_text_start",
		"__*_text_end", "__*_thunk_start", "__*_thunk_end",
	};

	for (size_t i = 0; *name == '_' && i < ARRAY_LENGTH(globs); i++)
		if (kernel_name_matches(globs[i], name))
			return true;
	return false;
}

bool kernel_symbol_is_function(const struct kernel_symbol *symbol)
{
	return symbol->is_code && *symbol->name != '.' && !is_mark(symbol->name) &&
	       !strstr(symbol->name, ".cold");
}

bool kernel_name_matches(const char *glob, const char *name)
{
	size_t same = 0;

	// Most of a kernel's names fail here, which is much quicker than fnmatch.
	while (glob[same] && glob[same] == name[same])
		same++;
	if (!glob[same])
		return !name[same] || name[same] == '.';
	if (!strchr("*?[\\", glob[same]))
		return false;
	if (fnmatch(glob, name, 0) == 0)
		return true;
	if (!strchr(name, '.'))
		return false;
	AUTO_FREE char *base = xstrndup(name, strcspn(name, "."));

	return fnmatch(glob, base, 0) == 0;
}

// The kernel itself writes every - of a module's name as _.
bool kernel_module_matches(const char *glob, const char *module)
{
	if (!glob)
		return true;
	AUTO_FREE char *plain = xstrdup(glob);
	bool in_brackets = false;

	for (char *at = plain; *at; at++) {
		in_brackets = *at == '[' || (in_brackets && *at != ']');
		if (*at == '-' && !in_brackets)
			*at = '_';
	}
	return fnmatch(plain, module, 0) == 0;
}

uint64_t kernel_name_hash(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

struct aliases kernel_symbol_aliases(const struct kernel_symbols *symbols,
				     const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *list = symbols->list.items, *first = symbol, *end = symbol + 1;

	while (first > list && first[-1].address == symbol->address)
		first--;
	while (end < list + symbols->list.count && end->address == symbol->address)
		end++;
	return (struct aliases){ first, (size_t)(end - first) };
}
