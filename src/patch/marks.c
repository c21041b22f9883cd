#include "patch/marks.h"

#include "base/memory.h"

enum {
	BLANK_MARKS = 16
};

void marks_init(struct marks *marks, const struct elf_file *file)
{
	*marks = (struct marks){ .file = file };
	VECTOR_FOR_EACH(range, &file->code)
		VECTOR_PUSH(&marks->of_range, xcalloc(range->end - range->start + BLANK_MARKS, 1));
}

void marks_deinit(struct marks *marks)
{
	VECTOR_FOR_EACH(row, &marks->of_range)
		free(*row);
	VECTOR_DEINIT(&marks->of_range);
}

uint8_t *marks_at(const struct marks *marks, uint64_t address)
{
	const struct address_range *range = elf_file_code_at(marks->file, address);

	if (!range)
		return NULL;
	return marks->of_range.items[range - marks->file->code.items] + (address - range->start);
}

void marks_add(struct marks *marks, uint64_t address, enum mark mark)
{
	uint8_t *found = marks_at(marks, address);

	if (found)
		*found |= mark;
}
