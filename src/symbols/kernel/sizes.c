// Works out how far each of the kernel's symbols, and each module's text, reaches.
//
// /proc/modules gives where a module's text starts, and the size of all of its parts together.
// Since 6.4 the parts are allocated apart, with other modules between them, so that size is only a
// bound. What is sure is that text is whole pages, and has no hole between two of its functions.
#include "base/memory.h"
#include "base/numbers.h"
#include "symbols/kernel/table.h"

// BPF programs are packed side by side. Two that are further apart than this may not be.
#define PROGRAM_DISTANCE_MAX UINT64_C(65536)
// How much text may follow the page where a module's last function starts.
#define TEXT_TAIL_MAX UINT64_C(65536)

struct walk {
	struct kernel_symbols *symbols;
	VECTOR(uint64_t) starts; // of the loaded modules, in order
	size_t passed;           // how many of them are at or below the current symbol
};

static bool module_holds(const struct kernel_module *module, uint64_t address)
{
	return address - module->start < module->size;
}

static bool is_program(const struct kernel_symbol *symbol)
{
	return strncmp(symbol->name, "bpf_prog_", strlen("bpf_prog_")) == 0;
}

// Whether only `symbol` lies between its address and that of `next`.
static bool adjoins(const struct kernel_module *module, const struct kernel_symbol *symbol,
		    const struct kernel_symbol *next)
{
	if (next->module != symbol->module)
		return false;
	if (module->kind == KERNEL_MODULE_OWN)
		return true;
	if (module->kind == KERNEL_MODULE_GENERATED)
		return is_program(symbol) && is_program(next) &&
		       next->address - symbol->address <= PROGRAM_DISTANCE_MAX;
	if (symbol->is_code != next->is_code)
		return false;
	if (kernel_page_start(next->address) <= kernel_page_end(symbol->address))
		return true;
	// A module that is still starting has more code, somewhere else.
	return symbol->is_code && (!module->size || (module_holds(module, symbol->address) &&
						     module_holds(module, next->address)));
}

// The lowest address above `symbol` that is known to be something else's.
static uint64_t limit_of(struct walk *walk, const struct kernel_symbol *symbol,
			 const struct kernel_symbol *next)
{
	const struct kernel_module *module = &walk->symbols->modules.items[symbol->module];
	uint64_t limit = next ? next->address : KERNEL_ADDRESS_LIMIT;

	while (walk->passed < walk->starts.count &&
	       walk->starts.items[walk->passed] <= symbol->address)
		walk->passed++;
	if (walk->passed < walk->starts.count)
		limit = smaller(limit, walk->starts.items[walk->passed]);
	if (symbol->is_code && module_holds(module, symbol->address))
		limit = smaller(limit, module->start + module->size);
	return limit;
}

static uint64_t room_of(const struct kernel_module *module, const struct kernel_symbol *symbol,
			const struct kernel_symbol *next, uint64_t limit)
{
	uint64_t room = limit - symbol->address;

	if (next && limit == next->address && adjoins(module, symbol, next))
		return room;
	if (module->kind == KERNEL_MODULE_GENERATED && is_program(symbol))
		return smaller(room, KERNEL_PAGE_SIZE);
	return smaller(room, kernel_page_end(symbol->address) - symbol->address);
}

static void add_to_regions(struct kernel_symbols *symbols, const struct kernel_symbol *symbol,
			   uint64_t end)
{
	const struct kernel_module *module = &symbols->modules.items[symbol->module];
	struct kernel_region *last = symbols->regions.count ? VECTOR_LAST(&symbols->regions) : NULL;

	if (last && last->module == symbol->module && last->end == symbol->address) {
		last->end = end;
		return;
	}

	// Code without a symbol may come first in a module.
	bool is_first = module_holds(module, symbol->address) &&
			(!last || last->end <= module->start) &&
			(symbol == symbols->list.items || symbol[-1].address < module->start);

	VECTOR_PUSH(&symbols->regions,
		    (struct kernel_region){ is_first ? module->start : symbol->address, end,
					    symbol->module });
}

// A module's text may go on for whole pages after what its symbols are sure to cover.
static uint64_t text_end(uint64_t sure, uint64_t limit)
{
	return larger(sure, kernel_page_start(sure + smaller(TEXT_TAIL_MAX, limit - sure)));
}

// Measures the symbols from `first` to before `end`, which have one address.
static void measure_aliases(struct walk *walk, struct kernel_symbol *first,
			    struct kernel_symbol *end)
{
	struct kernel_symbols *symbols = walk->symbols;
	const struct kernel_module *module = &symbols->modules.items[first->module];
	const struct kernel_symbol *next = end <= VECTOR_LAST(&symbols->list) ? end : NULL;
	uint64_t limit = limit_of(walk, first, next);
	uint64_t room = room_of(module, first, next, limit), stated = 0;

	for (const struct kernel_symbol *alias = first; alias < end; alias++)
		stated = larger(stated, alias->size);

	uint64_t size = stated ? smaller(stated, limit - first->address) : room;
	uint64_t reach = first->address + larger(room, size);

	for (struct kernel_symbol *alias = first; alias < end; alias++)
		alias->size = size;
	if (first->is_code && !first->is_init)
		add_to_regions(symbols, first,
			       module->kind == KERNEL_MODULE_LOADED ? text_end(reach, limit)
								    : reach);
}

// A module's text is its region at the stated start, or else its first.
static void place_modules(struct kernel_symbols *symbols)
{
	AUTO_FREE const struct kernel_region **texts =
		xcalloc(symbols->modules.count, sizeof(const struct kernel_region *));

	VECTOR_FOR_EACH(region, &symbols->regions) {
		struct kernel_module *module = &symbols->modules.items[region->module];

		if (!texts[region->module] || region->start == module->start)
			texts[region->module] = region;
	}
	for (size_t i = 0; i < symbols->modules.count; i++) {
		struct kernel_module *module = &symbols->modules.items[i];

		module->size = 0;
		if (!texts[i] || module->kind == KERNEL_MODULE_GENERATED)
			continue;
		module->start = texts[i]->start;
		module->size = texts[i]->end - texts[i]->start;
	}
	VECTOR_FOR_EACH(region, &symbols->regions)
		if (!region->module)
			symbols->modules.items->size = region->end - symbols->modules.items->start;
}

static int compare_starts(const void *left, const void *right)
{
	return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

void kernel_table_measure(struct kernel_symbols *symbols)
{
	struct walk walk = { .symbols = symbols };
	struct kernel_symbol *list = symbols->list.items;

	VECTOR_FOR_EACH(module, &symbols->modules)
		if (module->size)
			VECTOR_PUSH(&walk.starts, module->start);
	VECTOR_SORT(&walk.starts, compare_starts);
	for (size_t first = 0, end; first < symbols->list.count; first = end) {
		for (end = first + 1;
		     end < symbols->list.count && list[end].address == list[first].address;)
			end++;
		measure_aliases(&walk, &list[first], &list[end]);
	}
	VECTOR_DEINIT(&walk.starts);
	place_modules(symbols);
}
