#include "memory/globals.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/search.h"
#include "symbols/demangle.h"

// A variable that was sampled, or the room between two variables.
struct global {
	uint64_t start, end;
	uint32_t object; // or NO_OBJECT
};

struct image_globals {
	VECTOR(struct global) list; // in address order
};

static char *name_of(const char *symbol)
{
	AUTO_FREE char *plain = xstrndup(symbol, strcspn(symbol, "@"));

	return demangle(plain) ?: TAKE(plain);
}

static struct global enter(struct global_table *table, const struct code_datum *datum)
{
	AUTO_FREE char *name = name_of(datum->symbol);
	const struct trace_object object = { OBJECT_GLOBAL, name, datum->module->name,
					     datum->end - datum->start };

	return (struct global){ datum->start, datum->end,
				trace_writer_add_object(table->writer, &object) };
}

static struct global *find(struct global_table *table, struct code_image *image, uint64_t address)
{
	uint32_t serial = code_image_serial(image);

	VECTOR_RESERVE(&table->of_image, (size_t)serial + 1);
	table->of_image.count = table->of_image.capacity;
	__auto_type list = &table->of_image.items[serial].list;
	size_t at = VECTOR_COUNT_LEADING(global, list, global->end <= address);

	if (at < list->count && list->items[at].start <= address)
		return &list->items[at];
	struct code_datum datum = code_image_datum(image, address);

	// The kernel does not tell how far its gaps reach.
	if (!datum.symbol && (datum.module->is_kernel || address >= datum.end))
		return NULL;
	VECTOR_PUSH(list, (struct global){ 0 });
	memmove(list->items + at + 1, list->items + at,
		(list->count - 1 - at) * sizeof(struct global));
	list->items[at] = datum.symbol ? enter(table, &datum)
				       : (struct global){ datum.start, datum.end, NO_OBJECT };
	return &list->items[at];
}

bool global_table_name(struct global_table *table, struct code_image *image, uint64_t address,
		       struct memory_access *access)
{
	struct global *global = find(table, image, address);

	if (!global || global->object == NO_OBJECT)
		return false;
	access->object = global->object;
	access->offset = address - global->start;
	return true;
}

void global_table_deinit(struct global_table *table)
{
	VECTOR_FOR_EACH(globals, &table->of_image)
		VECTOR_DEINIT(&globals->list);
	VECTOR_DEINIT(&table->of_image);
}
