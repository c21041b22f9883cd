#include "sources/probes/ftrace_list.h"

#include <fcntl.h>
#include <string.h>

#include "base/memory.h"
#include "sources/probes/names.h"

// The hook of a weak function that was overridden, and lies after the end of another.
#define STRAY_HOOK "__ftrace_invalid_address__"

void ftrace_list_init(struct ftrace_list *list, const struct kernel_symbols *symbols, int tracefs)
{
	int fd = openat(tracefs, "available_filter_functions_addrs", O_RDONLY | O_CLOEXEC);

	*list = (struct ftrace_list){ symbols, .has_addresses = fd >= 0 };
	if (fd < 0)
		fd = openat(tracefs, "available_filter_functions", O_RDONLY | O_CLOEXEC);
	list->file = fd < 0 ? NULL : fdopen(fd, "r");
}

void ftrace_list_deinit(struct ftrace_list *list)
{
	cleanup_fclose(&list->file);
	map_deinit(&list->sites);
	map_deinit(&list->counts);
	free(list->line);
	*list = (struct ftrace_list){ 0 };
}

// A line is "[ADDRESS ]NAME", and then " [MODULE]" for a module. False at the end.
static bool read_line(struct ftrace_list *list)
{
	if (getline(&list->line, &list->line_capacity, list->file) <= 0)
		return false;
	list->line[strcspn(list->line, "\n")] = '\0';
	if (!list->has_addresses) {
		++*map_insert(&list->counts, kernel_name_hash(list->line));
		return true;
	}
	uint64_t site = strtoull(list->line, NULL, 16);
	const struct kernel_symbol *function = kernel_symbols_find(list->symbols, site);

	if (function && !strstr(list->line, STRAY_HOOK))
		*map_insert(&list->sites, function->address) = site - function->address;
	return true;
}

static const uint64_t *find_site(struct ftrace_list *list, const struct kernel_symbol *function)
{
	const uint64_t *offset;

	do
		offset = map_find(&list->sites, function->address);
	while (!offset && read_line(list));
	return offset;
}

static uint64_t times_listed(const struct ftrace_list *list, const struct kernel_symbol *symbol)
{
	AUTO_FREE char *in_module = NULL;

	if (symbol->module)
		in_module = xasprintf("%s [%s]", symbol->name,
				      list->symbols->modules.items[symbol->module].name);
	const uint64_t *count =
		map_find(&list->counts, kernel_name_hash(in_module ?: symbol->name));

	return count ? *count : 0;
}

static uint64_t times_defined(const struct ftrace_list *list, const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *other = NULL;
	uint64_t count = 0;

	if (!symbol->is_duplicate)
		return 1;
	while ((other = kernel_symbols_named(list->symbols, symbol->name, other)))
		count += other->is_code && other->module == symbol->module;
	return count;
}

// The list has one of the function's names, and there is no telling which.
static enum listing find_so_far(const struct ftrace_list *list, struct aliases aliases)
{
	enum listing listing = LISTING_ABSENT;

	VECTOR_FOR_EACH(alias, &aliases) {
		uint64_t listed = times_listed(list, alias);

		if (listed && listed >= times_defined(list, alias))
			return LISTING_PRESENT;
		if (listed)
			listing = LISTING_UNKNOWN;
	}
	return listing;
}

static bool read_some_lines(struct ftrace_list *list)
{
	size_t count = 0;

	while (count < 64 && read_line(list))
		count++;
	return count;
}

enum listing ftrace_list_find(struct ftrace_list *list, const struct kernel_symbol *function)
{
	struct aliases aliases = kernel_symbol_aliases(list->symbols, function);
	enum listing listing;

	if (!list->file)
		return LISTING_UNKNOWN;
	if (list->has_addresses) {
		listing = find_site(list, function) ? LISTING_PRESENT : LISTING_ABSENT;
	} else {
		do
			listing = find_so_far(list, aliases);
		while (listing != LISTING_PRESENT && read_some_lines(list));
	}
	return listing == LISTING_ABSENT && ferror(list->file) ? LISTING_UNKNOWN : listing;
}

bool ftrace_list_shows_endbr(struct ftrace_list *list, const struct kernel_symbol *function)
{
	const uint64_t *offset = list->has_addresses ? find_site(list, function) : NULL;

	return offset && *offset == ENDBR_SIZE;
}
