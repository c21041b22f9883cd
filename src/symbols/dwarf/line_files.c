#include "symbols/dwarf/line_files.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

struct header_parser {
	struct cursor in;
	const struct line_sections *sections;
	size_t offset_size;
};

static struct error *read_fixed(struct cursor *in, size_t size, uint64_t *value)
{
	const uint8_t *bytes;

	TRY(cursor_bytes(in, size, &bytes));
	*value = 0;
	memcpy(value, bytes, size);
	return NULL;
}

static struct error *read_indirect_text(struct header_parser *parser, struct cursor strings,
					const char **text)
{
	uint64_t offset;

	TRY(read_fixed(&parser->in, parser->offset_size, &offset));
	TRY(cursor_skip(&strings, offset));
	return cursor_string(&strings, text);
}

static struct error *read_field(struct header_parser *parser, uint64_t form, const char **text,
				uint64_t *number)
{
	switch (form) {
	case DW_FORM_string:
		return cursor_string(&parser->in, text);
	case DW_FORM_line_strp:
		return read_indirect_text(parser, parser->sections->line_strings, text);
	case DW_FORM_strp:
		return read_indirect_text(parser, parser->sections->strings, text);
	case DW_FORM_udata:
		return cursor_uleb(&parser->in, number);
	case DW_FORM_data1:
		return read_fixed(&parser->in, 1, number);
	case DW_FORM_data2:
		return read_fixed(&parser->in, 2, number);
	case DW_FORM_data4:
		return read_fixed(&parser->in, 4, number);
	case DW_FORM_data8:
		return read_fixed(&parser->in, 8, number);
	case DW_FORM_data16:
		return cursor_skip(&parser->in, 16);
	default:
		return cursor_error(&parser->in, "a file name has a field of unknown form");
	}
}

static struct error *read_described_entry(struct header_parser *parser, struct cursor fields,
					  struct line_file *entry)
{
	do {
		uint64_t meaning, form, number = 0;
		const char *text = NULL;

		TRY(cursor_uleb(&fields, &meaning));
		TRY(cursor_uleb(&fields, &form));
		TRY(read_field(parser, form, &text, &number));
		if (meaning == DW_LNCT_path)
			entry->name = text;
		else if (meaning == DW_LNCT_directory_index)
			entry->folder = number;
	} while (cursor_left(&fields));
	return NULL;
}

// Since DWARF 5 a list starts by describing the fields of its entries.
static struct error *read_described_list(struct header_parser *parser, struct line_files *table,
					 bool of_folders)
{
	__auto_type list = of_folders ? &table->folders : &table->files;
	uint64_t count, ignored;
	uint8_t field_count;

	TRY(cursor_u8(&parser->in, &field_count));
	struct cursor fields = parser->in;

	for (int i = 0; i < 2 * field_count; i++)
		TRY(cursor_uleb(&parser->in, &ignored));
	fields.end = parser->in.next;
	TRY(cursor_uleb(&parser->in, &count));
	for (; count; count--)
		TRY(read_described_entry(parser, fields,
					 VECTOR_PUSH(list, (struct line_file){ 0 })));
	return NULL;
}

// Before DWARF 5 both lists count from 1, and end with an empty name.
static struct error *read_plain_lists(struct cursor *in, struct line_files *table,
				      const char *unit_folder)
{
	struct line_file entry = { .name = unit_folder };
	uint64_t time, size;

	do {
		VECTOR_PUSH(&table->folders, entry);
		TRY(cursor_string(in, &entry.name));
	} while (*entry.name);
	for (entry.name = NULL;;) {
		VECTOR_PUSH(&table->files, entry);
		TRY(cursor_string(in, &entry.name));
		if (!*entry.name)
			return NULL;
		TRY(cursor_uleb(in, &entry.folder));
		TRY(cursor_uleb(in, &time));
		TRY(cursor_uleb(in, &size));
	}
}

static struct error *skip_to_lists(struct header_parser *parser, uint16_t *version)
{
	struct cursor *in = &parser->in;
	uint8_t opcode_base;
	uint32_t length;

	TRY(cursor_u32(in, &length));
	parser->offset_size = length == UINT32_MAX ? 8 : 4;
	TRY(cursor_skip(in, length == UINT32_MAX ? 8 : 0));
	TRY(cursor_u16(in, version));
	if (*version < 2 || *version > 5)
		return cursor_error(in, "version %u is unknown", *version);
	size_t address_sizes = *version >= 5 ? 2 : 0, program_parameters = *version >= 4 ? 5 : 4;

	TRY(cursor_skip(in, address_sizes + parser->offset_size + program_parameters));
	TRY(cursor_u8(in, &opcode_base));
	return cursor_skip(in, opcode_base ? opcode_base - 1U : 0);
}

struct error *line_files_init(struct line_files *table, const struct line_sections *sections,
			      uint64_t offset, const char *unit_folder)
{
	struct header_parser parser = { .in = sections->lines, .sections = sections };
	uint16_t version = 0;

	*table = (struct line_files){ 0 };
	TRY(cursor_skip(&parser.in, offset));
	TRY(skip_to_lists(&parser, &version));
	if (version < 5)
		return read_plain_lists(&parser.in, table, unit_folder);
	TRY(read_described_list(&parser, table, true));
	return read_described_list(&parser, table, false);
}

void line_files_deinit(struct line_files *table)
{
	VECTOR_DEINIT(&table->folders);
	VECTOR_DEINIT(&table->files);
}

static char *within_folder(const struct line_files *table, uint64_t index, const char *path)
{
	const char *folder = index < table->folders.count ? table->folders.items[index].name : NULL;

	while (strncmp(path, "./", 2) == 0)
		path += 2;
	if (path[0] == '/' || !folder || !*folder)
		return xstrdup(path);
	return xasprintf("%s/%s", folder, path);
}

char *line_files_path(const struct line_files *table, uint64_t index)
{
	if (index >= table->files.count || !table->files.items[index].name)
		return NULL;
	const struct line_file *file = &table->files.items[index];
	AUTO_FREE char *path = within_folder(table, file->folder, file->name);

	// Other folders are relative to the first.
	return file->folder ? within_folder(table, 0, path) : TAKE(path);
}
