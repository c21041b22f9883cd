#include "symbols/kernel/symbols.h"

#include <xxhash.h>

#include <fnmatch.h>

#include "base/memory.h"
#include "base/search.h"
#include "symbols/kernel/table.h"

static uint32_t *slot_of(const struct kernel_symbols *symbols, const char *name)
{
	const struct kernel_symbols_details *details = symbols->details;

	for (uint64_t at = XXH3_64bits(name, strlen(name));; at++) {
		uint32_t *slot = &details->first_named[at & (details->slot_count - 1)];

		if (!*slot || strcmp(symbols->list.items[*slot - 1].name, name) == 0)
			return slot;
	}
}

static void mark_duplicates(struct kernel_symbols *symbols, uint32_t first)
{
	const uint32_t *next = symbols->details->next_named;
	struct kernel_symbol *list = symbols->list.items;
	const struct kernel_symbol *seen = NULL;
	bool differs = false;

	for (uint32_t at = first; at; at = next[at - 1]) {
		if (!list[at - 1].is_code)
			continue;
		differs |= seen && seen->address != list[at - 1].address;
		seen = &list[at - 1];
	}
	for (uint32_t at = first; differs && at; at = next[at - 1])
		list[at - 1].is_duplicate = list[at - 1].is_code;
}

void kernel_table_index(struct kernel_symbols *symbols)
{
	struct kernel_symbols_details *details = symbols->details;

	details->slot_count = 1;
	while (details->slot_count <= 2 * symbols->list.count)
		details->slot_count *= 2;
	details->first_named = xcalloc(details->slot_count, sizeof(uint32_t));
	details->next_named = xcalloc(symbols->list.count + 1, sizeof(uint32_t));
	// Backwards, so that each name's chain is in address order.
	for (size_t i = symbols->list.count; i-- > 0;) {
		uint32_t *slot = slot_of(symbols, symbols->list.items[i].name);

		details->next_named[i] = *slot;
		*slot = (uint32_t)i + 1;
	}
	for (size_t i = 0; i < details->slot_count; i++)
		if (details->first_named[i] && details->next_named[details->first_named[i] - 1])
			mark_duplicates(symbols, details->first_named[i]);
}

const struct kernel_symbol *kernel_symbols_named(const struct kernel_symbols *symbols,
						 const char *name,
						 const struct kernel_symbol *previous)
{
	const struct kernel_symbol *list = symbols->list.items;
	const uint32_t *next = symbols->details->next_named;
	uint32_t at = previous && strcmp(previous->name, name) == 0 ? next[previous - list]
								    : *slot_of(symbols, name);

	while (at && previous && &list[at - 1] <= previous)
		at = next[at - 1];
	return at ? &list[at - 1] : NULL;
}

// Aliases have one size, but for marks, which come last among them. So the ends of the symbols
// need not rise, and the search goes by their starts.
static size_t count_below(const struct kernel_symbols *symbols, uint64_t address)
{
	return VECTOR_COUNT_LEADING(symbol, &symbols->list, symbol->address < address);
}

const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
						uint64_t address)
{
	size_t count = address == UINT64_MAX ? 0 : count_below(symbols, address + 1);

	if (!count)
		return NULL;

	const struct kernel_symbol *best = &symbols->list.items[count - 1];

	if (count > 1 && best[-1].address == best->address)
		best = &symbols->list.items[count_below(symbols, best->address)];
	return address - best->address < best->size ? best : NULL;
}

static int compare_to_region(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct kernel_region *region = item;

	return address < region->start ? -1 : address >= region->end;
}

const struct kernel_region *kernel_symbols_region(const struct kernel_symbols *symbols,
						  uint64_t address)
{
	return VECTOR_SEARCH(&symbols->regions, &address, compare_to_region);
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
	buffer_deinit(&symbols->details->names);
	buffer_deinit(&symbols->details->module_names);
	free(symbols->details->first_named);
	free(symbols->details->next_named);
	free(symbols->details);
	VECTOR_DEINIT(&symbols->list);
	VECTOR_DEINIT(&symbols->modules);
	VECTOR_DEINIT(&symbols->regions);
	free(symbols);
}

static bool marks_a_bound(const char *name)
{
	static const char *const patterns[] = {
		"__start*", "__stop*",   "__end*",    "_*_start",      "_*_end", "_*_begin",
		"_*_stop",  "_[se]text", "_[se]data", "_[se]inittext", "_end",   "_text",
		"_data",    ".L*",       "__pfx_*",   "__cfi_*",
	};

	if (name[0] != '_' && name[0] != '.')
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

const struct kernel_symbol *kernel_symbols_variable(const struct kernel_symbols *symbols,
						    uint64_t address)
{
	const struct kernel_symbol *first = kernel_symbols_find(symbols, address);

	for (const struct kernel_symbol *alias = first;
	     alias && alias <= VECTOR_LAST(&symbols->list) && alias->address == first->address &&
	     !alias->is_code;
	     alias++)
		if (!marks_a_bound(alias->name))
			return alias;
	return NULL;
}
