#include "symbols/functions.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"

// The name that people know is exported and has the fewest underscores. That counts for more
// than being global, as the C library's `puts` is a weak alias of its `_IO_puts`.
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
	int order = 0;

	if (a->binding >= SYMBOL_LOCAL || b->binding >= SYMBOL_LOCAL)
		order = compare_numbers(a->binding, b->binding);
	if (!order)
		order = compare_numbers(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = compare_numbers(a->binding, b->binding);
	if (!order)
		order = compare_numbers(strlen(a->name), strlen(b->name));
	return order ? order : strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address == b->address ? compare_aliases(a, b)
					: compare_numbers(a->address, b->address);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return compare_numbers(a->address, b->address);
}

static void gather_names(struct function_table *table, const struct symbol_table *symbols)
{
	VECTOR_RESERVE(&table->names, symbols->list.count);
	VECTOR_FOR_EACH(symbol, &symbols->list) {
		struct symbol *copy = VECTOR_PUSH(&table->names, *symbol);
		const char *version = strchr(symbol->name + 1, '@');

		if (version)
			copy->name = *VECTOR_PUSH(
				&table->unversioned_names,
				xstrndup(symbol->name, (size_t)(version - symbol->name)));
	}
	VECTOR_SORT(&table->names, compare_symbols);
}

size_t cold_name_stem(const char *name)
{
	const char *suffix = strstr(name, ".cold");

	return suffix && (suffix[5] == '\0' || suffix[5] == '.') ? (size_t)(suffix - name) : 0;
}

static void add_named(struct function_table *table, const struct unwind_table *unwind)
{
	struct function *last = NULL;

	VECTOR_FOR_EACH(symbol, &table->names) {
		if (!last || last->address != symbol->address)
			last = VECTOR_PUSH(
				&table->list,
				(struct function){
					.address = symbol->address,
					.names = symbol,
					.unwind = unwind_table_find(unwind, symbol->address),
					.is_part = cold_name_stem(symbol->name) != 0,
				});
		last->name_count++;
		if (symbol->size > last->size)
			last->size = symbol->size;
		if (!last->size && last->unwind)
			last->size = last->unwind->end - last->address;
	}
}

static const struct function *find_among(const struct function *list, size_t count,
					 uint64_t address)
{
	size_t begun = COUNT_LEADING(function, list, count, function->address <= address);

	if (!begun)
		return NULL;
	const struct function *last = &list[begun - 1];

	return address == last->address || address - last->address < last->size ? last : NULL;
}

static void add_nameless(struct function_table *table, const struct unwind_table *unwind)
{
	size_t named = table->list.count;
	uint64_t covered_to = 0;

	VECTOR_FOR_EACH(entry, &unwind->entries) {
		// A signal trampoline's entry starts a byte early, for unwinders that look back.
		uint64_t start = entry->start + entry->signal_frame;

		if (start < covered_to || find_among(table->list.items, named, start))
			continue;
		covered_to = entry->end;
		VECTOR_PUSH(&table->list, (struct function){ .address = start,
							     .size = entry->end - start,
							     .unwind = entry,
							     .is_part = entry->starts_in_frame });
	}
	if (table->list.count > named)
		VECTOR_SORT(&table->list, compare_functions);
}

static void add_entries(struct function_table *table, const uint64_t *entries, size_t entry_count)
{
	size_t known = table->list.count;

	for (size_t i = 0; i < entry_count; i++) {
		const struct function *found = find_among(table->list.items, known, entries[i]);

		if (found && found->address == entries[i])
			table->list.items[found - table->list.items].is_part = false;
		else if (i == 0 || entries[i] != entries[i - 1])
			VECTOR_PUSH(&table->list, (struct function){ .address = entries[i] });
	}
	if (table->list.count > known)
		VECTOR_SORT(&table->list, compare_functions);
}

void function_table_init(struct function_table *table, const struct symbol_table *symbols,
			 const struct unwind_table *unwind, const uint64_t *entries,
			 size_t entry_count)
{
	*table = (struct function_table){ 0 };
	gather_names(table, symbols);
	add_named(table, unwind);
	add_nameless(table, unwind);
	add_entries(table, entries, entry_count);
}

void function_table_deinit(struct function_table *table)
{
	VECTOR_FOR_EACH(name, &table->unversioned_names)
		free(*name);
	VECTOR_DEINIT(&table->unversioned_names);
	VECTOR_DEINIT(&table->names);
	VECTOR_DEINIT(&table->list);
}

const struct function *function_table_find(const struct function_table *table, uint64_t address)
{
	return find_among(table->list.items, table->list.count, address);
}
