#include "memory/call_sites.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/source_lines.h"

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

static char *name_of(const struct code_address *call)
{
	const struct code_function *function = call->function;

	if (!call->image)
		return xstrdup(function->symbol);
	AUTO_FREE char *demangled = function->symbol ? demangle(function->symbol) : NULL;
	const char *name = demangled ?: function->symbol;
	struct elf_file *file = code_image_dwarf(call->image);
	struct source_line line;

	if (!name || !function->address)
		return xasprintf("%s+0x%" PRIx64, function->module->name, call->address + 1);
	if (file && source_line_at(file, call->address, &line))
		return xasprintf("%s (%s:%u)", name, basename(line.file), line.line);
	// A .cold part lies before its function.
	if (call->address < function->address)
		return xasprintf("%s-0x%" PRIx64, name, function->address - call->address - 1);
	return xasprintf("%s+0x%" PRIx64, name, call->address + 1 - function->address);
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
