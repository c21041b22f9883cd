#include "symbols/elf/mini_debug.h"

#include <lzma.h>

// For the unpacked file, and again for the decoder's own memory.
#define SIZE_LIMIT_MIB 128
#define SIZE_LIMIT ((size_t)SIZE_LIMIT_MIB << 20)
#define STEP ((size_t)1 << 16)

static struct error *unpack(const Elf_Data *packed, struct buffer *bytes)
{
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, SIZE_LIMIT, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && bytes->size <= SIZE_LIMIT) {
		stream.next_out = buffer_reserve(bytes, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		bytes->size = stream.total_out;
	}
	if (bytes->size > SIZE_LIMIT || status == LZMA_MEMLIMIT_ERROR)
		return error_new("it unpacks to more than the limit of %d MiB", SIZE_LIMIT_MIB);
	return status == LZMA_STREAM_END ? NULL : error_new("its compressed data is damaged");
}

static struct error *mini_debug_init(struct mini_debug *mini, Elf_Scn *section)
{
	const Elf_Data *packed = elf_rawdata(section, NULL);

	if (!packed)
		return error_new("it cannot be read");
	TRY(unpack(packed, &mini->bytes));
	mini->elf = elf_memory((char *)mini->bytes.bytes, mini->bytes.size);
	if (gelf_getclass(mini->elf) != ELFCLASS64)
		return error_new("it holds no 64-bit ELF file");
	return NULL;
}

Elf *mini_debug_of(struct elf_file *file)
{
	struct mini_debug *mini = &file->contents->mini;
	Elf_Scn *section = elf_section_named(file->contents->elf, ".gnu_debugdata");
	struct error *error = section && !mini->sought ? mini_debug_init(mini, section) : NULL;

	mini->sought = true;
	if (error) {
		error_report(error_context(error, "ignoring the MiniDebugInfo of %s", file->path));
		mini_debug_deinit(mini);
	}
	return mini->elf;
}

void mini_debug_deinit(struct mini_debug *mini)
{
	elf_end(TAKE(mini->elf));
	buffer_deinit(&mini->bytes);
}
