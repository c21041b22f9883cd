#define ZSTD_STATIC_LINKING_ONLY // for the name of ZSTD_c_literalCompressionMode
#include "trace/section.h"

#include <string.h>

#include "base/cursor.h"

// Below this, zstd's own framing and tables eat the gain.
enum {
	SMALLEST_COMPRESSED = 64,
};

// zstd's parameters, with 0 for the level's default. Readers do not depend on them.
struct tuning {
	int level, hash_log, min_match;
	int stride; // bytes between tries for a match
};

// Times are noise: a search for matches finds none that pay, so only Huffman coding is left on.
#define ENTROPY_ONLY                                                                               \
	{                                                                                          \
		.level = 1, .hash_log = 6, .min_match = 7, .stride = 1 << 16                       \
	}

static const struct tuning tunings[SECTION_TAGS] = {
	[SECTION_RECORDS] = { .level = 1 },
	[SECTION_HEADERS] = { .level = 1 },
	[SECTION_STACK] = { .level = 1 },
	[SECTION_OPS] = { .level = 1, .hash_log = 13, .min_match = 7 },
	[SECTION_DELTAS] = ENTROPY_ONLY,
	[SECTION_LONG_DELTAS] = ENTROPY_ONLY,
	[SECTION_EXTRAS] = { .level = 1 },
	[SECTION_TIMES] = ENTROPY_ONLY,
	[SECTION_FIELDS] = { .level = 1 },
	[SECTION_CAPTURES] = { .level = 1 },
};

// A parameter that this zstd refuses costs only speed or size, so the results are not checked.
static void tune(ZSTD_CCtx *compressor, const struct tuning *tuning)
{
	enum {
		ALWAYS_HUFFMAN = 1, // its name differs between releases of zstd
	};

	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, tuning->level);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, tuning->hash_log);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, tuning->min_match);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, tuning->stride);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ALWAYS_HUFFMAN);
}

// Returns `size` where compression gains nothing.
static size_t compress_into(uint8_t *room, ZSTD_CCtx *compressor, enum section_tag tag,
			    const void *bytes, size_t size)
{
	if (!compressor || size < SMALLEST_COMPRESSED)
		return size;
	tune(compressor, &tunings[tag]);

	size_t stored = ZSTD_compress2(compressor, room, ZSTD_compressBound(size), bytes, size);

	return ZSTD_isError(stored) || stored > size ? size : stored;
}

void section_put(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
		 const void *bytes, size_t size)
{
	enum {
		HEAD_SIZE = 10,
	};

	if (size == 0)
		return;

	uint8_t *room = buffer_reserve(payload, HEAD_SIZE + ZSTD_compressBound(size)) + HEAD_SIZE;
	size_t stored = compress_into(room, compressor, tag, bytes, size);

	if (stored == size)
		memcpy(room, bytes, size);
	buffer_put_u8(payload, (uint8_t)tag);
	buffer_put_u8(payload, stored == size ? CODEC_NONE : CODEC_ZSTD);
	buffer_put_u32(payload, (uint32_t)size);
	buffer_put_u32(payload, (uint32_t)stored);
	payload->size += stored;
}

static struct error *parse_section(struct cursor *in, struct sections *sections)
{
	struct section section;
	uint32_t size, stored_size;
	uint8_t tag;

	TRY(cursor_u8(in, &tag));
	TRY(cursor_u8(in, &section.codec));
	TRY(cursor_u32(in, &size));
	TRY(cursor_u32(in, &stored_size));
	TRY(cursor_bytes(in, stored_size, &section.stored));
	if (tag == 0 || tag >= SECTION_TAGS)
		return NULL;
	if (size > SECTION_SIZE_MAX)
		return error_new("a section of %u bytes is over the limit", size);
	if (sections->by_tag[tag].stored)
		return error_new("section %u appears twice", tag);
	if (section.codec > CODEC_ZSTD || (section.codec == CODEC_NONE && size != stored_size))
		return error_new("section %u is packed in an unknown way", tag);
	// A zstd block holds at most 128 KiB and takes at least 4 bytes.
	if (size / (ZSTD_BLOCKSIZE_MAX / 4) > stored_size)
		return error_new("section %u claims more than it can hold", tag);
	section.size = size;
	section.stored_size = stored_size;
	sections->by_tag[tag] = section;
	return NULL;
}

struct error *sections_parse(const uint8_t *payload, size_t size, struct sections *sections)
{
	struct cursor in = cursor_over(payload, size, "its payload");

	*sections = (struct sections){ 0 };
	while (cursor_left(&in))
		TRY(parse_section(&in, sections));
	return NULL;
}

struct error *section_unpack(const struct section *section, ZSTD_DCtx *decompressor, void *bytes)
{
	if (section->size == 0)
		return NULL;
	if (section->codec == CODEC_NONE) {
		memcpy(bytes, section->stored, section->size);
		return NULL;
	}
	if (ZSTD_decompressDCtx(decompressor, bytes, section->size, section->stored,
				section->stored_size) != section->size)
		return error_new("a section does not decompress");
	return NULL;
}
