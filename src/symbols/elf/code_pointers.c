#include "symbols/elf/code_pointers.h"

enum {
	BLOCK_WORDS = 8192
};

static void scan_segment(struct relocations *found, struct elf_file *file,
			 const struct elf_segment *segment)
{
	uint64_t lowest = file->code.items[0].start, span = VECTOR_LAST(&file->code)->end - lowest;
	uint64_t block[BLOCK_WORDS];

	for (uint64_t offset = -segment->address % sizeof(*block); offset < segment->file_size;
	     offset += sizeof(block)) {
		uint64_t count = (segment->file_size - offset) / sizeof(*block);
		uint64_t start = segment->address + offset;

		count = count < BLOCK_WORDS ? count : BLOCK_WORDS;
		if (!elf_file_copy(file, start, block, count * sizeof(*block)))
			return;
		for (size_t i = 0; i < count; i++)
			if (block[i] - lowest < span)
				VECTOR_PUSH(&found->list,
					    (struct relocation){ start + i * sizeof(*block),
								 block[i] });
	}
}

void code_pointers_find(struct relocations *found, struct elf_file *file)
{
	if (!file->code.count)
		return;
	relocations_find(found, file, (struct address_range){ 0, UINT64_MAX });
	exported_addresses_find(found, file);
	if (!file->position_independent)
		VECTOR_FOR_EACH(segment, &file->segments)
			scan_segment(found, file, segment);
	size_t kept = 0;

	VECTOR_FOR_EACH(word, &found->list)
		if (elf_file_code_at(file, word->value))
			found->list.items[kept++] = *word;
	found->list.count = kept;
}
