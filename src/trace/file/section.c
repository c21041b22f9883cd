#define ZSTD_STATIC_LINKING_ONLY // for the name of ZSTD_c_literalCompressionMode
#include "trace/file/section.h"

#include <string.h>

#include "base/cursor.h"

// Below this, zstd's own framing and tables eat the gain.
enum {
	SMALLEST_COMPRESSED = 64,
};

enum {
	HEAD_SIZE = 10,
	NARROW_ESCAPE = UINT16_MAX, // the whole number follows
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
static size_t compress_into(uint8_t *room, ZSTD_CCtx *compressor, const struct tuning *tuning,
			    const void *bytes, size_t size)
{
	if (!compressor || size < SMALLEST_COMPRESSED)
		return size;
	tune(compressor, tuning);

	size_t stored = ZSTD_compress2(compressor, room, ZSTD_compressBound(size), bytes, size);

	return ZSTD_isError(stored) || stored > size ? size : stored;
}

// The stored bytes are in their place already.
static void put_head(struct buffer *payload, enum section_tag tag, enum section_codec codec,
		     size_t size, size_t stored)
{
	buffer_put_u8(payload, (uint8_t)tag);
	buffer_put_u8(payload, (uint8_t)codec);
	buffer_put_u32(payload, (uint32_t)size);
	buffer_put_u32(payload, (uint32_t)stored);
	payload->size += stored;
}

static void put_tuned(struct buffer *payload, ZSTD_CCtx *compressor, const struct tuning *tuning,
		      enum section_tag tag, const void *bytes, size_t size)
{
	if (size == 0)
		return;

	uint8_t *room = buffer_reserve(payload, HEAD_SIZE + ZSTD_compressBound(size)) + HEAD_SIZE;
	size_t stored = compress_into(room, compressor, tuning, bytes, size);

	if (stored == size)
		memcpy(room, bytes, size);
	put_head(payload, tag, stored == size ? CODEC_NONE : CODEC_ZSTD, size, stored);
}

void section_put(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
		 const void *bytes, size_t size)
{
	put_tuned(payload, compressor, &tunings[tag], tag, bytes, size);
}

void section_put_noisy(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
		       const void *bytes, size_t size)
{
	put_tuned(payload, compressor, &(const struct tuning)ENTROPY_ONLY, tag, bytes, size);
}

void section_put_repetitive(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
			    const void *bytes, size_t size)
{
	put_tuned(payload, compressor, &tunings[SECTION_OPS], tag, bytes, size);
}

void section_put_narrowed(struct buffer *payload, enum section_tag tag, const uint32_t *numbers,
			  size_t count)
{
	if (count == 0)
		return;

	size_t most = count * (sizeof(uint16_t) + sizeof(uint32_t));
	uint8_t *room = buffer_reserve(payload, HEAD_SIZE + most) + HEAD_SIZE, *next = room;

	for (const uint32_t *number = numbers; number < numbers + count; number++) {
		if (__builtin_expect(*number < NARROW_ESCAPE, 1)) {
			next = mempcpy(next, number, sizeof(uint16_t));
		} else {
			next = mempcpy(next, &(uint16_t){ NARROW_ESCAPE }, sizeof(uint16_t));
			next = mempcpy(next, number, sizeof(*number));
		}
	}
	put_head(payload, tag, CODEC_NARROWED, count * sizeof(*numbers), (size_t)(next - room));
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
	if (section.codec > CODEC_NARROWED || (section.codec == CODEC_NONE && size != stored_size))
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

static struct error *widen(const struct section *section, uint8_t *bytes)
{
	struct cursor in = cursor_over(section->stored, section->stored_size, "a section");
	size_t size = 0;

	for (; size + sizeof(uint32_t) <= section->size; size += sizeof(uint32_t)) {
		uint16_t narrow;

		TRY(cursor_u16(&in, &narrow));

		uint32_t number = narrow;

		if (narrow == NARROW_ESCAPE)
			TRY(cursor_u32(&in, &number));
		memcpy(bytes + size, &number, sizeof(number));
	}
	return size < section->size || cursor_left(&in) ? error_new("a section does not decompress")
							: NULL;
}

struct error *section_unpack(const struct section *section, ZSTD_DCtx *decompressor, void *bytes)
{
	if (section->size == 0)
		return NULL;
	if (section->codec == CODEC_NONE) {
		memcpy(bytes, section->stored, section->size);
		return NULL;
	}
	if (section->codec == CODEC_NARROWED)
		return widen(section, bytes);
	if (ZSTD_decompressDCtx(decompressor, bytes, section->size, section->stored,
				section->stored_size) != section->size)
		return error_new("a section does not decompress");
	return NULL;
}
