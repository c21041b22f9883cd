// An entry is a u32 distance from the file's start, a u8 size, a u8 that is 1 for an island, the
// original bytes, and the patched ones.
#include "sources/functions/undo_log.h"

#include "patch/x86_64/instruction.h"

enum {
	ENTRY_HEADER_SIZE = sizeof(uint32_t) + 2 * sizeof(uint8_t)
};

uint64_t undo_log_size(const struct patch_plan *plan)
{
	return plan->edit_count * ENTRY_HEADER_SIZE + 2 * plan->edit_size;
}

void undo_log_put(struct buffer *log, const struct patch_image *image, uint64_t base)
{
	VECTOR_FOR_EACH(edit, &image->edits) {
		buffer_put_u32(log, (uint32_t)(edit->address - base));
		buffer_put_u8(log, (uint8_t)edit->size);
		buffer_put_u8(log, edit->is_island);
		buffer_put(log, edit->original, edit->size);
		buffer_put(log, image->edit_bytes.bytes + edit->offset, edit->size);
	}
}

struct error *undo_log_read(struct cursor log, uint64_t base, struct rewrite *rewrite)
{
	while (cursor_left(&log)) {
		const uint8_t *original, *patched;
		uint8_t size, is_island;
		uint32_t distance;

		TRY(cursor_u32(&log, &distance));
		TRY(cursor_u8(&log, &size));
		TRY(cursor_u8(&log, &is_island));
		TRY(cursor_bytes(&log, size, &original));
		TRY(cursor_bytes(&log, size, &patched));
		if (!size || (is_island && size != JUMP_SIZE))
			return cursor_error(&log, "no edit has %u bytes", size);
		VECTOR_PUSH(&rewrite->changes,
			    (struct code_change){ base + distance, original, patched,
						  is_island ? patched : NULL, size });
	}
	return NULL;
}
