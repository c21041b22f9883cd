// Tells the kernel's symbols apart by their names and places, and puts them in order.
#include "symbols/kernel/table.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

// Whether the name marks where a section starts or ends, and so has no bytes of its own.
static bool names_a_mark(const char *name)
{
	static const char *const marks[] = { "_text",      "_stext",      "_etext",
					     "_sinittext", "_einittext",  "_sdata",
					     "_edata",     "_end",        "__init_end",
					     "__pi__text", "__init_begin" };

	if (name[0] != '_')
		return false;

	const char *last = strrchr(name, '_');

	if (last - name > 5 && starts_with(last - 5, "_text"))
		return strcmp(last, "_start") == 0 || strcmp(last, "_end") == 0;
	for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
		if (name[2] == marks[i][2] && strcmp(name, marks[i]) == 0)
			return true;
	return false;
}

bool kernel_name_is_padding(const char *name)
{
	return name[0] == '_' && (starts_with(name, "__pfx_") || starts_with(name, "__cfi_"));
}

bool kernel_name_is_module_alias(const char *name)
{
	return strcmp(name, "init_module") == 0 || strcmp(name, "cleanup_module") == 0;
}

struct kernel_symbols *kernel_table_new(void)
{
	struct kernel_symbols *symbols = NEW(struct kernel_symbols);

	symbols->details = NEW(struct kernel_symbols_details);
	VECTOR_PUSH(&symbols->modules,
		    (struct kernel_module){ KERNEL_OWN_MODULE, KERNEL_MODULE_OWN });
	return symbols;
}

void kernel_table_add(struct kernel_symbols *symbols, uint32_t module, const char *name,
		      uint64_t address, uint64_t size, bool is_code)
{
	// An assembler's local labels and arm64's mapping symbols name nothing.
	if (!address || address >= KERNEL_ADDRESS_LIMIT || name[0] == '$' || name[0] == '.')
		return;
	VECTOR_PUSH(&symbols->list, (struct kernel_symbol){ .address = address,
							    .size = size,
							    .stated_size = size,
							    .name = name,
							    .module = module,
							    .is_code = is_code });
}

// Names lie in the order of their source, which settles ties.
static int compare_addresses(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return a->address != b->address ? compare_numbers(a->address, b->address)
					: compare_numbers((uintptr_t)a->name, (uintptr_t)b->name);
}

// kallsyms lists the kernel's own symbols, which are most, in order already.
static void sort_by_address(struct kernel_symbol *list, size_t count)
{
	size_t sorted = 1;
	uint64_t lowest = UINT64_MAX;

	while (sorted < count && list[sorted - 1].address <= list[sorted].address)
		sorted++;
	if (sorted >= count)
		return;
	for (size_t i = sorted; i < count; i++)
		lowest = smaller(lowest, list[i].address);
	while (sorted && list[sorted - 1].address > lowest)
		sorted--;
	qsort(list + sorted, count - sorted, sizeof(*list), compare_addresses);
}

// Lower is better.
static uint64_t rank_of(const struct kernel_symbol *symbol)
{
	const char *name = symbol->name;

	if (names_a_mark(name))
		return 9;
	if (!symbol->is_code)
		return 8;
	if (kernel_name_is_padding(name))
		return 7;
	if (kernel_name_is_module_alias(name))
		return 6;
	// A system call without arguments has one body for all of its names.
	if (starts_with(name, "__ia32_") || starts_with(name, "__do_sys_"))
		return 5;
	return smaller(strspn(name, "_"), 4);
}

static int compare_aliases(const void *left, const void *right)
{
	int order = compare_numbers(rank_of(left), rank_of(right));

	return order ? order : compare_addresses(left, right);
}

static void sort_aliases(struct kernel_symbol *list, size_t count)
{
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && list[end].address == list[first].address;)
			end++;
		if (end - first > 1)
			qsort(list + first, end - first, sizeof(*list), compare_aliases);
	}
}

struct landmarks {
	uint64_t text, text_end, init, init_end;
};

static struct landmarks find_landmarks(const struct kernel_symbols *symbols)
{
	struct landmarks marks = { 0 };

	VECTOR_FOR_EACH(symbol, &symbols->list) {
		const char *name = symbol->name;

		if (symbol->module || name[0] != '_' || name[1] == '_')
			continue;
		if (!marks.text && (strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0))
			marks.text = symbol->address;
		else if (strcmp(name, "_etext") == 0)
			marks.text_end = symbol->address;
		else if (strcmp(name, "_sinittext") == 0)
			marks.init = symbol->address;
		else if (strcmp(name, "_einittext") == 0)
			marks.init_end = symbol->address;
	}
	return marks;
}

// Before 6.15, x86-64 numbers per-CPU variables from 0, in modules too. On other CPUs a module may
// lie below the kernel, but never in the half that belongs to programs.
static bool is_per_cpu(const struct kernel_symbol *symbol, const struct landmarks *marks)
{
	if (!symbol->module)
		return symbol->address < marks->text;
	return !symbol->is_code && symbol->address < marks->text / 2;
}

// A label at the very end of the text would otherwise claim the hole that follows.
static bool is_past_text(const struct kernel_symbol *symbol, const struct landmarks *marks)
{
	return symbol->is_code && symbol->address == marks->text_end && !names_a_mark(symbol->name);
}

// A weak symbol has the same letter whether it is code or data, so only its place tells.
static void place_symbols(struct kernel_symbols *symbols)
{
	struct landmarks marks = find_landmarks(symbols);
	size_t kept = 0;

	VECTOR_FOR_EACH(symbol, &symbols->list) {
		if (is_per_cpu(symbol, &marks) || is_past_text(symbol, &marks))
			continue;
		if (!symbol->module) {
			symbol->is_init = marks.init && symbol->address >= marks.init &&
					  symbol->address < marks.init_end;
			if (marks.text_end && symbol->address >= marks.text_end && !symbol->is_init)
				symbol->is_code = false;
		}
		symbols->list.items[kept++] = *symbol;
	}
	symbols->list.count = kept;
}

void kernel_table_finish(struct kernel_symbols *symbols)
{
	sort_by_address(symbols->list.items, symbols->list.count);
	place_symbols(symbols);
	sort_aliases(symbols->list.items, symbols->list.count);
	kernel_table_measure(symbols);
	// Padding and marks counted as code until here, since they lie in the text.
	VECTOR_FOR_EACH(symbol, &symbols->list) {
		bool is_mark = names_a_mark(symbol->name);

		if (is_mark)
			symbol->size = 0;
		symbol->is_code &= !is_mark && !kernel_name_is_padding(symbol->name);
		symbol->is_clone = symbol->is_code && strchr(symbol->name, '.');
	}
	kernel_table_index(symbols);
}
