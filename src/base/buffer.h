// A growable run of bytes. All zeroes is the empty buffer. Integers are little-endian.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
	LEB_BYTES_MAX = 10
};

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
};

// Returns room for `size` more bytes, which the caller fills and then adds to `buffer->size`.
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_u8(struct buffer *buffer, uint8_t value);
void buffer_put_u16(struct buffer *buffer, uint16_t value);
void buffer_put_u32(struct buffer *buffer, uint32_t value);
void buffer_put_u64(struct buffer *buffer, uint64_t value);
void buffer_put_uleb(struct buffer *buffer, uint64_t value);
void buffer_put_sleb(struct buffer *buffer, int64_t value);

// For room that is reserved. Returns the end.
static inline uint8_t *store_uleb(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

// Writes the text alone. It is inline so that a literal's length is known.
static inline void buffer_put_text(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text));
}

// Writes the text and its terminating NUL.
void buffer_put_string(struct buffer *buffer, const char *text);

// Writes the word alone, quoted if a shell would need that.
void buffer_put_shell_word(struct buffer *line, const char *word);

void buffer_deinit(struct buffer *buffer);
