#include "base/buffer.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LEAST_CAPACITY 64
static void grow(struct buffer *buffer, size_t more)
{
	size_t wanted = more > SIZE_MAX - buffer->size ? SIZE_MAX : buffer->size + more;
	size_t doubled = buffer->capacity ? buffer->capacity * 2 : LEAST_CAPACITY;

	buffer->capacity = doubled > wanted ? doubled : wanted;
	buffer->bytes = xreallocarray(buffer->bytes, buffer->capacity, 1);
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (!buffer->bytes || size > buffer->capacity - buffer->size)
		grow(buffer, size);
	return buffer->bytes + buffer->size;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

void buffer_put_u16(struct buffer *buffer, uint16_t value)
{
	uint16_t little = htole16(value);

	buffer_put(buffer, &little, sizeof(little));
}

void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
	uint32_t little = htole32(value);

	buffer_put(buffer, &little, sizeof(little));
}

void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
	uint64_t little = htole64(value);

	buffer_put(buffer, &little, sizeof(little));
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
	const uint8_t *end = store_uleb(buffer_reserve(buffer, LEB_BYTES_MAX), value);

	buffer->size = (size_t)(end - buffer->bytes);
}

void buffer_put_sleb(struct buffer *buffer, int64_t value)
{
	uint8_t *out = buffer_reserve(buffer, LEB_BYTES_MAX);
	size_t length = 0;

	for (; value < -0x40 || value >= 0x40; value >>= 7)
		out[length++] = (uint8_t)(value | 0x80);
	out[length++] = (uint8_t)(value & 0x7f);
	buffer->size += length;
}

void buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_put_shell_word(struct buffer *line, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789%+,-./:=@_";

	if (*word && !word[strspn(word, plain)]) {
		buffer_put(line, word, strlen(word));
		return;
	}
	buffer_put_u8(line, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_put(line, "'\\'", 3);
		buffer_put_u8(line, (uint8_t)*word);
	}
	buffer_put_u8(line, '\'');
}

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
