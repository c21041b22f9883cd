#include "code/spans.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"

const char *span_table_keep(struct span_table *table, char *text)
{
	return *VECTOR_PUSH(&table->texts, text);
}

static uint64_t room_at(uint64_t address, const struct address_range *code, size_t code_count)
{
	size_t passed = COUNT_LEADING(range, code, code_count, range->end <= address);

	return passed < code_count && code[passed].start <= address ? code[passed].end - address
								    : 1;
}

// In one block, which is much quicker than one for each.
static char *make_room_for_names(struct span_table *table, const struct function_table *functions)
{
	size_t size = 1;

	VECTOR_FOR_EACH(symbol, &functions->names)
		size += strlen(symbol->name) + 1;
	return *VECTOR_PUSH(&table->texts, xmalloc(size));
}

void span_table_add_functions(struct span_table *table, const struct function_table *functions,
			      const struct code_module *module, uint64_t shift,
			      const struct address_range *code, size_t code_count)
{
	char *text = make_room_for_names(table, functions);

	VECTOR_FOR_EACH(function, &functions->list) {
		struct code_symbol symbol = {
			.address = function->address + shift,
			.size = function->size ?: room_at(function->address, code, code_count),
			.module = module,
			.size_is_guessed = true,
			.is_part = function->is_part,
		};

		if (!function->name_count)
			VECTOR_PUSH(&table->symbols, symbol);
		for (size_t i = 0; i < function->name_count; i++)
			symbol.size_is_guessed &= !function->names[i].size;
		for (size_t i = 0; i < function->name_count; i++) {
			symbol.name = text;
			symbol.unit = function->names[i].unit;
			text = stpcpy(text, function->names[i].name) + 1;
			VECTOR_PUSH(&table->symbols, symbol);
		}
	}
}

// `whole` is not yet in use, and holds the symbol's first place, so that aliases keep their order.
static int compare_symbols(const void *left, const void *right)
{
	const struct code_symbol *a = left, *b = right;

	return compare_numbers(a->address, b->address)
		       ?: compare_numbers((uintptr_t)a->whole, (uintptr_t)b->whole);
}

static void sort_symbols(struct span_table *table)
{
	bool is_sorted = true;

	for (size_t i = 1; is_sorted && i < table->symbols.count; i++)
		is_sorted = table->symbols.items[i - 1].address <= table->symbols.items[i].address;
	if (is_sorted)
		return;
	VECTOR_FOR_EACH(symbol, &table->symbols)
		symbol->whole = symbol;
	VECTOR_SORT(&table->symbols, compare_symbols);
	VECTOR_FOR_EACH(symbol, &table->symbols)
		symbol->whole = NULL;
}

static uint64_t end_of(const struct code_symbol *symbol)
{
	return symbol->address + smaller(symbol->size, UINT64_MAX - symbol->address);
}

static void start_span(struct span_table *table, uint64_t address, struct code_symbol *symbol)
{
	if (table->starts.count && VECTOR_LAST(&table->starts)->address == address)
		table->starts.count--;
	VECTOR_PUSH(&table->starts, (struct span_start){ address, symbol });
}

// The symbols that have begun and not been seen to end, the innermost last.
typedef VECTOR(struct code_symbol *) open_symbols;

static struct code_symbol *innermost(const open_symbols *open)
{
	return open->count ? *VECTOR_LAST(open) : NULL;
}

// Where a symbol ends, the one around it goes on.
static void close_until(struct span_table *table, open_symbols *open, uint64_t address)
{
	while (open->count && end_of(innermost(open)) <= address) {
		uint64_t end = end_of(innermost(open));

		while (open->count && end_of(innermost(open)) <= end)
			open->count--;
		if (end != UINT64_MAX)
			start_span(table, end, innermost(open));
	}
}

// The best name for an address need not be the one that has the size.
static void take_stated_size(struct code_symbol *best, const struct code_symbol *end)
{
	for (const struct code_symbol *alias = best + 1;
	     best->size_is_guessed && alias < end && alias->address == best->address; alias++) {
		best->size = alias->size_is_guessed ? best->size : alias->size;
		best->size_is_guessed = alias->size_is_guessed;
	}
}

void span_table_finish(struct span_table *table)
{
	open_symbols open = { 0 };

	sort_symbols(table);
	start_span(table, 0, NULL);
	VECTOR_FOR_EACH(symbol, &table->symbols) {
		if (symbol != table->symbols.items && symbol[-1].address == symbol->address)
			continue;
		take_stated_size(symbol, table->symbols.items + table->symbols.count);
		close_until(table, &open, symbol->address);
		if (open.count && innermost(&open)->size_is_guessed)
			open.count--;
		if (end_of(symbol) == symbol->address || (open.count && symbol->size_is_guessed))
			continue;
		VECTOR_PUSH(&open, symbol);
		start_span(table, symbol->address, symbol);
	}
	close_until(table, &open, UINT64_MAX);
	VECTOR_DEINIT(&open);
	span_table_join_parts(table);
}

void span_table_deinit(struct span_table *table)
{
	VECTOR_FOR_EACH(text, &table->texts)
		free(*text);
	VECTOR_DEINIT(&table->texts);
	VECTOR_DEINIT(&table->starts);
	VECTOR_DEINIT(&table->symbols);
}

struct code_symbol *span_table_find(const struct span_table *table, uint64_t address,
				    struct code_span *span)
{
	size_t next = VECTOR_COUNT_LEADING(start, &table->starts, start->address <= address);

	span->start = table->starts.items[next - 1].address;
	span->end = next < table->starts.count ? table->starts.items[next].address : UINT64_MAX;
	return table->starts.items[next - 1].symbol;
}
