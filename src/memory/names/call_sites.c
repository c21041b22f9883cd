#include "memory/names/call_sites.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/call_place.h"

// The return address may be on the next line, or past the function's end.
uint32_t call_sites_add(struct call_sites *sites, const struct moment *moment,
			uint64_t return_address, uint64_t size)
{
	uint32_t site = address_table_add(&sites->addresses, moment,
					  return_address - (return_address != 0));

	if (site == sites->first_sizes.count)
		VECTOR_PUSH(&sites->first_sizes, size);
	return site;
}

static char *name_by_line(const struct code_address *call, const struct call_place *place)
{
	const char *symbol = place->inlined ?: call->function->symbol ?: call->function->module->name;
	AUTO_FREE char *demangled = demangle(symbol);

	return xasprintf("%s (%s:%u)", demangled ?: symbol, basename(place->line.file),
			 place->line.line);
}

// The offset is that of the return address. A .cold part lies before its function.
static char *name_by_offset(const struct code_function *function, uint64_t address)
{
	if (!function->symbol || !function->address)
		return xasprintf("%s+0x%" PRIx64, function->module->name, address);
	AUTO_FREE char *demangled = demangle(function->symbol);
	bool is_before = address < function->address;

	return xasprintf("%s%c0x%" PRIx64, demangled ?: function->symbol, is_before ? '-' : '+',
			 is_before ? function->address - address : address - function->address);
}

static char *name_of(const struct code_address *call)
{
	if (!call->image)
		return xstrdup(call->function->symbol);
	struct elf_file *file = code_image_dwarf(call->image);
	struct call_place place;

	if (file && call_place_find(file, call->function->address, call->address, &place))
		return name_by_line(call, &place);
	return name_by_offset(call->function, call->address + 1);
}

uint32_t call_sites_object(struct call_sites *sites, struct object_table *objects, uint32_t site)
{
	struct code_address *call = &sites->addresses.list.items[site];

	if (call->value == NO_OBJECT) {
		AUTO_FREE char *name = name_of(call);

		call->value = object_table_number(
			objects,
			&(struct trace_object){ OBJECT_HEAP, name,
						call->image ? call->function->module->name : NULL,
						sites->first_sizes.items[site] });
	}
	return call->value;
}

void call_sites_deinit(struct call_sites *sites)
{
	address_table_deinit(&sites->addresses);
	VECTOR_DEINIT(&sites->first_sizes);
}
