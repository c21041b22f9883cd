#include "symbols/unwind/landing_pads.h"

#include <dwarf.h>

#include "symbols/unwind/encoded_pointer.h"

enum {
	HEADER_SIZE_LIMIT = 40
};

struct table_header {
	uint64_t pad_base;
	uint8_t encoding;
	uint64_t address, size; // of the list of call sites
};

static struct cursor cursor_at(struct elf_file *file, uint64_t address, uint64_t most)
{
	const struct elf_segment *segment = elf_file_segment_at(file, address);
	uint64_t left = segment ? segment->address + segment->file_size - address : 0;
	uint64_t size = left < most ? left : most;
	const uint8_t *bytes = elf_file_bytes(file, address, size);

	return cursor_over(bytes, bytes ? size : 0, ".gcc_except_table");
}

static struct error *read_header(struct elf_file *file, const struct unwind_entry *entry,
				 struct table_header *header)
{
	struct cursor in = cursor_at(file, entry->lsda, HEADER_SIZE_LIMIT);
	uint64_t types_offset;
	uint8_t encoding;

	header->pad_base = entry->start;
	TRY(cursor_u8(&in, &encoding));
	if (encoding != DW_EH_PE_omit)
		TRY(read_encoded_pointer(&in, entry->lsda, encoding, &header->pad_base));
	TRY(cursor_u8(&in, &encoding));
	if (encoding != DW_EH_PE_omit)
		TRY(cursor_uleb(&in, &types_offset));
	TRY(cursor_u8(&in, &header->encoding));
	TRY(cursor_uleb(&in, &header->size));
	header->address = entry->lsda + cursor_offset(&in);
	return NULL;
}

struct error *landing_pads_read(struct landing_pads *pads, struct elf_file *file,
				const struct unwind_entry *entry)
{
	struct table_header header = { 0 };

	pads->list.count = 0;
	if (!entry->lsda)
		return NULL;
	TRY(read_header(file, entry, &header));
	struct cursor in = cursor_at(file, header.address, header.size);

	if (cursor_left(&in) < header.size)
		return cursor_error(&in, "the list of call sites is cut short");
	while (cursor_left(&in)) {
		uint64_t start = 0, size = 0, pad = 0, action;

		TRY(read_encoded_number(&in, header.encoding, &start));
		TRY(read_encoded_number(&in, header.encoding, &size));
		TRY(read_encoded_number(&in, header.encoding, &pad));
		TRY(cursor_uleb(&in, &action));
		start += entry->start;
		if (pad)
			VECTOR_PUSH(&pads->list, (struct landing_pad){ header.pad_base + pad,
								       { start, start + size } });
	}
	return NULL;
}

void landing_pads_deinit(struct landing_pads *pads)
{
	VECTOR_DEINIT(&pads->list);
}
