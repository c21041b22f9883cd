#include "export/protobuf.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define VARINT_SIZE_MAX 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED_64 = 1,
	WIRE_SIZED = 2,
};

static uint8_t *encode_varint(uint8_t *next, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	return next;
}

static void put_tagged(struct buffer *out, uint32_t field, enum wire_type type, uint64_t value)
{
	uint8_t *next = buffer_reserve(out, (size_t)2 * VARINT_SIZE_MAX);

	next = encode_varint(next, (uint64_t)field << 3 | type);
	out->size = (size_t)(encode_varint(next, value) - out->bytes);
}

void protobuf_put_number(struct buffer *out, uint32_t field, uint64_t value)
{
	put_tagged(out, field, WIRE_VARINT, value);
}

void protobuf_put_fixed64(struct buffer *out, uint32_t field, uint64_t value)
{
	buffer_put_uleb(out, (uint64_t)field << 3 | WIRE_FIXED_64);
	buffer_put_u64(out, value);
}

void protobuf_put_double(struct buffer *out, uint32_t field, double value)
{
	buffer_put_uleb(out, (uint64_t)field << 3 | WIRE_FIXED_64);
	buffer_put(out, &value, sizeof(value));
}

void protobuf_put_text(struct buffer *out, uint32_t field, const char *text)
{
	if (!text)
		return;

	AUTO_FREE char *printable = text_printable(text);

	protobuf_put_word(out, field, printable);
}

void protobuf_put_word(struct buffer *out, uint32_t field, const char *word)
{
	size_t size = strlen(word);

	put_tagged(out, field, WIRE_SIZED, size);
	buffer_put(out, word, size);
}

// Leaves one byte for the size, which is enough for nearly every message.
size_t protobuf_begin(struct buffer *out, uint32_t field)
{
	put_tagged(out, field, WIRE_SIZED, 0);
	return out->size;
}

void protobuf_end(struct buffer *out, size_t begun)
{
	size_t size = out->size - begun;
	size_t more = 0;

	for (size_t rest = size >> 7; rest; rest >>= 7)
		more++;
	if (more) {
		buffer_reserve(out, more);
		memmove(out->bytes + begun + more, out->bytes + begun, size);
		out->size += more;
	}
	encode_varint(out->bytes + begun - 1, size);
}
