// Appends words, numbers and escaped bytes to a line. It avoids printf, which is too slow.
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/buffer.h"

// Like buffer_reserve, without the call while there is room.
static inline uint8_t *put_room(struct buffer *out, size_t size)
{
	if (out->bytes && size <= out->capacity - out->size)
		return out->bytes + out->size;
	return buffer_reserve(out, size);
}

static inline void put_char(struct buffer *out, char character)
{
	*put_room(out, 1) = character;
	out->size++;
}

static inline void put_word(struct buffer *out, const char *word)
{
	size_t size = strlen(word);

	// NOLINTNEXTLINE(bugprone-not-null-terminated-result)
	memcpy(put_room(out, size), word, size);
	out->size += size;
}

// Puts nothing before the first item of a list that began at the offset `start`.
static inline void put_separator(struct buffer *out, size_t start, const char *separator)
{
	if (out->size > start)
		put_word(out, separator);
}

void put_unsigned(struct buffer *out, uint64_t value);
void put_signed(struct buffer *out, int64_t value);
void put_hex(struct buffer *out, uint64_t value);     // "0x1f", but "0"
void put_address(struct buffer *out, uint64_t value); // "0x1f", but "NULL"

// What is not printable ASCII becomes an escape, and so does the character that will end the text.
void put_escaped(struct buffer *out, const uint8_t *bytes, size_t size, char closer);
void put_quoted(struct buffer *out, const uint8_t *bytes, size_t size, bool is_truncated);
