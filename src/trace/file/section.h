// A chunk's payload is a run of tagged sections, each compressed by itself.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <zstd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "trace/format.h"

struct section {
	const uint8_t *stored;
	size_t stored_size;
	size_t size; // unpacked; 0 for a section that is absent
	uint8_t codec;
};

struct sections {
	struct section by_tag[SECTION_TAGS];
};

// Appends a section unless it is empty. Without a `compressor` it is stored plain.
void section_put(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
		 const void *bytes, size_t size);

// For a column that repeats itself, whatever is usual for its tag.
void section_put_repetitive(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
			    const void *bytes, size_t size);

// For one in which a search for repeats would not pay.
void section_put_noisy(struct buffer *payload, ZSTD_CCtx *compressor, enum section_tag tag,
		       const void *bytes, size_t size);

// For numbers that are noise, and mostly below 65,535.
void section_put_narrowed(struct buffer *payload, enum section_tag tag, const uint32_t *numbers,
			  size_t count);

// Skips unknown tags. The sections point into `payload`.
struct error *sections_parse(const uint8_t *payload, size_t size, struct sections *sections);

// `bytes` has room for `section->size`.
struct error *section_unpack(const struct section *section, ZSTD_DCtx *decompressor, void *bytes);
