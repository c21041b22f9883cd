#include "symbols/unwind/eh_frame.h"

#include <dwarf.h>
#include <string.h>

#include "base/map.h"
#include "base/search.h"
#include "symbols/elf/elf_contents.h"
#include "symbols/unwind/encoded_pointer.h"

enum {
	CFA_PRIMARY_OPCODE = 0xc0,
	LINKAGE_ENTRY_LIMIT = 16,
};

// What the entries that share a CIE have in common.
struct common_entry {
	uint8_t address_encoding, lsda_encoding;
	bool has_augmentation, signal_frame;
	uint64_t code_alignment;
	int64_t data_alignment;
	struct unwind_rules rules;
};

struct frame_parser {
	const struct elf_file *file;
	uint64_t address; // of the cursors' start
	VECTOR(struct common_entry) commons;
	struct map common_at; // from its offset to its index
};

static void frame_parser_deinit(struct frame_parser *parser)
{
	VECTOR_DEINIT(&parser->commons);
	map_deinit(&parser->common_at);
}

// Moves the next `size` bytes to a cursor of their own, which keeps counting from the same start.
static struct error *split_off(struct cursor *in, uint64_t size, struct cursor *part)
{
	*part = *in;
	TRY(cursor_skip(in, size));
	part->end = in->next;
	return NULL;
}

static struct error *read_augmentation(struct cursor *in, const char *letters,
				       struct common_entry *common)
{
	uint64_t ignored;
	uint8_t encoding;

	for (; *letters; letters++) {
		if (*letters == 'R') {
			TRY(cursor_u8(in, &common->address_encoding));
		} else if (*letters == 'L') {
			TRY(cursor_u8(in, &common->lsda_encoding));
		} else if (*letters == 'P') {
			TRY(cursor_u8(in, &encoding));
			TRY(read_encoded_number(in, encoding, &ignored));
		} else if (*letters == 'S') {
			common->signal_frame = true;
		} else {
			break;
		}
	}
	return NULL;
}

static struct error *read_common(struct cursor *in, struct common_entry *common)
{
	uint64_t return_register, extra_size;
	struct cursor extra;
	const char *letters;
	uint8_t version;

	TRY(cursor_u8(in, &version));
	if (version != 1 && version != 3)
		return cursor_error(in, "version %u is unknown", version);
	TRY(cursor_string(in, &letters));
	*common = (struct common_entry){ .address_encoding = DW_EH_PE_absptr,
					 .lsda_encoding = DW_EH_PE_omit,
					 .has_augmentation = letters[0] == 'z' };
	if (letters[0] && !common->has_augmentation)
		return NULL;
	TRY(cursor_uleb(in, &common->code_alignment));
	TRY(cursor_sleb(in, &common->data_alignment));
	TRY(version == 1 ? cursor_skip(in, 1) : cursor_uleb(in, &return_register));
	if (common->has_augmentation) {
		TRY(cursor_uleb(in, &extra_size));
		TRY(split_off(in, extra_size, &extra));
		TRY(read_augmentation(&extra, letters + 1, common));
	}
	common->rules = (struct unwind_rules){ in->next, cursor_left(in) };
	return NULL;
}

// Whether the rules change before the first instruction, where a called function has no frame.
static bool starts_in_frame(const struct cursor *rules)
{
	if (!cursor_left(rules))
		return false;
	uint8_t opcode = *rules->next;

	return (opcode & CFA_PRIMARY_OPCODE) == DW_CFA_offset || opcode == DW_CFA_def_cfa ||
	       opcode == DW_CFA_def_cfa_offset || opcode == DW_CFA_def_cfa_register ||
	       opcode == DW_CFA_def_cfa_expression;
}

static struct error *read_entry(const struct frame_parser *parser, struct cursor *in,
				const struct common_entry *common, struct unwind_table *table)
{
	struct unwind_entry entry = { .initial_rules = common->rules,
				      .code_alignment = (uint8_t)common->code_alignment,
				      .data_alignment = (int8_t)common->data_alignment,
				      .signal_frame = common->signal_frame };
	uint64_t size = 0, extra_size;
	struct cursor extra;

	TRY(read_encoded_pointer(in, parser->address, common->address_encoding, &entry.start));
	TRY(read_encoded_number(in, common->address_encoding, &size));
	if (common->has_augmentation) {
		TRY(cursor_uleb(in, &extra_size));
		TRY(split_off(in, extra_size, &extra));
		if (common->lsda_encoding != DW_EH_PE_omit)
			TRY(read_encoded_pointer(&extra, parser->address, common->lsda_encoding,
						 &entry.lsda));
	}
	const struct address_range *code = elf_file_code_at(parser->file, entry.start);

	entry.end = entry.start + size;
	entry.rules = (struct unwind_rules){ in->next, cursor_left(in) };
	entry.starts_in_frame = starts_in_frame(in);
	if (size && code && size <= code->end - entry.start)
		VECTOR_PUSH(&table->entries, entry);
	else if (size && !code && table->linkage.count < LINKAGE_ENTRY_LIMIT &&
		 elf_file_in_plt(parser->file, entry.start))
		VECTOR_PUSH(&table->linkage, entry);
	return NULL;
}

static struct error *read_record(struct frame_parser *parser, struct cursor *record,
				 uint64_t offset, struct unwind_table *table)
{
	uint64_t link_offset = cursor_offset(record);
	uint32_t link;

	TRY(cursor_u32(record, &link));
	if (!link) {
		*map_insert(&parser->common_at, offset) = parser->commons.count;
		return read_common(record,
				   VECTOR_PUSH(&parser->commons, (struct common_entry){ 0 }));
	}
	const uint64_t *index = map_find(&parser->common_at, link_offset - link);

	if (!index || !parser->commons.items)
		return cursor_error(record, "an entry refers to no CIE");
	return read_entry(parser, record, &parser->commons.items[*index], table);
}

// Without section headers nothing gives the size of .eh_frame, and its terminator is optional.
// `last_entry` then tells where to stop.
static struct error *read_records(struct frame_parser *parser, struct cursor *in,
				  uint64_t last_entry, struct unwind_table *table)
{
	while (cursor_left(in) && parser->address + cursor_offset(in) <= last_entry) {
		uint64_t offset = cursor_offset(in), size;
		struct cursor record;
		uint32_t short_size;

		TRY(cursor_u32(in, &short_size));
		size = short_size;
		if (!size)
			break;
		if (short_size == UINT32_MAX)
			TRY(cursor_u64(in, &size));
		TRY(split_off(in, size, &record));
		TRY(read_record(parser, &record, offset, table));
	}
	return NULL;
}

static struct error *locate_by_header(struct elf_file *file, struct address_range *range,
				      uint64_t *last_entry)
{
	const GElf_Phdr *header = &file->contents->eh_frame_header;
	const uint8_t *bytes = elf_file_bytes(file, header->p_vaddr, header->p_filesz), *encodings;
	struct cursor in = cursor_over(bytes, bytes ? header->p_filesz : 0, ".eh_frame_hdr");
	uint64_t count = 0, entry = 0;

	TRY(cursor_bytes(&in, 4, &encodings));
	TRY(read_encoded_pointer(&in, header->p_vaddr, encodings[1], &range->start));
	const struct elf_segment *segment = elf_file_segment_at(file, range->start);

	range->end = segment ? segment->address + segment->file_size : range->start;
	if (encodings[2] == DW_EH_PE_omit || encodings[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return NULL;
	TRY(read_encoded_number(&in, encodings[2], &count));
	for (*last_entry = 0; count; count--) {
		TRY(cursor_skip(&in, sizeof(uint32_t)));
		TRY(read_encoded_number(&in, encodings[3], &entry));
		if (header->p_vaddr + entry > *last_entry)
			*last_entry = header->p_vaddr + entry;
	}
	return NULL;
}

static struct error *read_table(struct unwind_table *table, struct elf_file *file)
{
	CLEANUP(frame_parser_deinit) struct frame_parser parser = { .file = file };
	uint64_t last_entry = UINT64_MAX;
	struct address_range range = { 0 };

	if (!elf_file_loaded_section(file, ".eh_frame", &range)) {
		if (file->contents->eh_frame_header.p_type == PT_NULL)
			return NULL;
		TRY(locate_by_header(file, &range, &last_entry));
	}
	const uint8_t *bytes = elf_file_bytes(file, range.start, range.end - range.start);

	if (!bytes)
		return error_new(".eh_frame lies outside the loaded segments");
	struct cursor in = cursor_over(bytes, range.end - range.start, ".eh_frame");

	parser.address = range.start;
	return read_records(&parser, &in, last_entry, table);
}

static int compare_entries(const void *left, const void *right)
{
	const struct unwind_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

struct error *unwind_table_init(struct unwind_table *table, struct elf_file *file)
{
	*table = (struct unwind_table){ 0 };
	struct error *error = read_table(table, file);

	if (error) {
		unwind_table_deinit(table);
		return error_remedy(error_context(error, "%s is a malformed ELF file", file->path),
				    "build or install it again");
	}
	VECTOR_SORT(&table->entries, compare_entries);
	return NULL;
}

void unwind_table_deinit(struct unwind_table *table)
{
	VECTOR_DEINIT(&table->entries);
	VECTOR_DEINIT(&table->linkage);
}

size_t unwind_table_rank(const struct unwind_table *table, uint64_t address)
{
	return VECTOR_COUNT_LEADING(entry, &table->entries, entry->start <= address);
}

const struct unwind_entry *unwind_table_find(const struct unwind_table *table, uint64_t address)
{
	size_t rank = unwind_table_rank(table, address);

	return rank && address < table->entries.items[rank - 1].end
		       ? &table->entries.items[rank - 1]
		       : NULL;
}
