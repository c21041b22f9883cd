#include "memory/names/globals.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/search.h"
#include "memory/names/fields.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/variables.h"

// A variable that was sampled, or the room between two variables.
struct global {
	uint64_t start, end;
	uint32_t object;           // or NO_OBJECT
	struct field_tree *fields; // or NULL
};

struct image_globals {
	VECTOR(struct global) list;       // in address order
	struct variable_index *variables; // NULL until it is needed
};

static bool find_variable(struct image_globals *globals, struct code_image *image, uint64_t address,
			  const char *symbol, struct variable *variable)
{
	struct elf_file *file = globals->variables ? NULL : code_image_dwarf(image);

	if (file)
		globals->variables = variable_index_create(file);
	return globals->variables &&
	       variable_index_find(globals->variables, address, symbol, variable);
}

// For C, compilers make up symbols such as "count.0", "main.count" and "table.lto_priv.0".
static char *name_of(const char *symbol, const struct variable *variable)
{
	char *demangled = demangle(symbol);
	const char *written = variable && strchr(symbol, '.') ? die_name(variable->die) : NULL;

	if (demangled || !written)
		return demangled ?: xstrdup(symbol);
	return variable->function ? xasprintf("%s::%s", variable->function, written)
				  : xstrdup(written);
}

static struct global enter(struct trace_writer *writer, struct image_globals *globals,
			   struct code_image *image, const struct code_datum *datum)
{
	AUTO_FREE char *symbol = xstrndup(datum->symbol, strcspn(datum->symbol, "@"));
	struct variable variable;
	bool is_described = find_variable(globals, image, datum->start, symbol, &variable);
	AUTO_FREE char *name = name_of(symbol, is_described ? &variable : NULL);
	const struct trace_object object = { OBJECT_GLOBAL, name, datum->module->name,
					     datum->end - datum->start };
	struct global global = { datum->start, datum->end,
				 trace_writer_add_object(writer, &object) };

	if (is_described)
		global.fields = field_tree_create(variable.die, global.object, name, object.size);
	return global;
}

static struct image_globals *globals_of(struct global_table *table, const struct code_image *image)
{
	uint32_t serial = code_image_serial(image);

	VECTOR_RESERVE(&table->of_image, (size_t)serial + 1);
	table->of_image.count = table->of_image.capacity;
	return &table->of_image.items[serial];
}

static struct global *find(struct global_table *table, struct code_image *image, uint64_t address)
{
	struct image_globals *globals = globals_of(table, image);
	size_t at = VECTOR_COUNT_LEADING(global, &globals->list, global->end <= address);

	if (at < globals->list.count && globals->list.items[at].start <= address)
		return &globals->list.items[at];
	struct code_datum datum = code_image_datum(image, address);

	// The kernel does not tell how far its gaps reach.
	if (address >= datum.end || (!datum.symbol && datum.module->is_kernel))
		return NULL;
	return VECTOR_INSERT(&globals->list, at,
			     datum.symbol ? enter(table->writer, globals, image, &datum)
					  : (struct global){ datum.start, datum.end, NO_OBJECT });
}

bool global_table_name(struct global_table *table, struct code_image *image, uint64_t address,
		       struct memory_access *access)
{
	struct global *global = find(table, image, address);

	if (!global || global->object == NO_OBJECT)
		return false;
	access->object = global->object;
	access->offset = address - global->start;
	if (global->fields)
		access->field = field_tree_find(global->fields, table->writer, access->offset);
	return true;
}

void global_table_deinit(struct global_table *table)
{
	VECTOR_FOR_EACH(globals, &table->of_image) {
		VECTOR_FOR_EACH(global, &globals->list)
			if (global->fields)
				field_tree_destroy(global->fields);
		if (globals->variables)
			variable_index_destroy(globals->variables);
		VECTOR_DEINIT(&globals->list);
	}
	VECTOR_DEINIT(&table->of_image);
}
