#include "memory/names/objects.h"

#include "base/cleanup.h"
#include "base/memory.h"

uint32_t object_table_number(struct object_table *table, const struct trace_object *object)
{
	AUTO_FREE char *key =
		xasprintf("%d %s/%s", object->kind, object->module ?: "", object->name);
	uint32_t index = text_set_add(&table->keys, key);

	if (index == table->numbers.count)
		VECTOR_PUSH(&table->numbers, trace_writer_add_object(table->writer, object));
	return table->numbers.items[index];
}

void object_table_deinit(struct object_table *table)
{
	text_set_deinit(&table->keys);
	VECTOR_DEINIT(&table->numbers);
}
