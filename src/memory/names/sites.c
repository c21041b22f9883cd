#include "memory/names/sites.h"

#include "base/memory.h"
#include "symbols/dwarf/source_lines.h"
#include "trace/write/memory_writer.h"

static uint32_t enter(struct site_table *table, const struct code_address *code)
{
	struct elf_file *file = code->image ? code_image_dwarf(code->image) : NULL;
	struct trace_site site = { code_catalog_number(table->catalog, code->function) };
	struct source_line line;

	if (file && source_line_at(file, code->address, &line)) {
		site.file = line.file;
		site.line = line.line;
	}
	AUTO_FREE char *key = xasprintf("%u %u %s", site.function, site.line, site.file ?: "");
	uint32_t index = text_set_add(&table->keys, key);

	if (index == table->numbers.count)
		VECTOR_PUSH(&table->numbers, trace_writer_add_site(table->writer, &site));
	return table->numbers.items[index];
}

uint32_t site_table_number(struct site_table *table, const struct moment *moment, uint64_t ip)
{
	uint32_t index = address_table_add(&table->addresses, moment, ip);
	struct code_address *code = &table->addresses.list.items[index];

	if (code->value == UINT32_MAX)
		code->value = enter(table, code);
	return code->value;
}

void site_table_deinit(struct site_table *table)
{
	address_table_deinit(&table->addresses);
	text_set_deinit(&table->keys);
	VECTOR_DEINIT(&table->numbers);
}
