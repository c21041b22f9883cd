#include "base/cursor.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

struct error *cursor_error(const struct cursor *in, const char *format, ...)
{
	AUTO_FREE char *problem = FORMAT_ARGUMENTS(format);

	return error_new("%s, at byte %zu: %s", in->what, cursor_offset(in), problem);
}

struct error *cursor_skip(struct cursor *in, uint64_t size)
{
	if (size > cursor_left(in))
		return cursor_error(in, "it ends early (needs %" PRIu64 " more bytes, has %zu)",
				    size, cursor_left(in));
	if (size)
		in->next += size;
	return NULL;
}

struct error *cursor_bytes(struct cursor *in, uint64_t size, const uint8_t **bytes)
{
	*bytes = in->next;
	return cursor_skip(in, size);
}

static struct error *read_little_endian(struct cursor *in, size_t size, uint64_t *value)
{
	const uint8_t *bytes;

	*value = 0;
	TRY(cursor_bytes(in, size, &bytes));
	for (size_t i = 0; i < size; i++)
		*value |= (uint64_t)bytes[i] << (8 * i);
	return NULL;
}

struct error *cursor_u8(struct cursor *in, uint8_t *value)
{
	uint64_t wide;

	TRY(read_little_endian(in, sizeof(*value), &wide));
	*value = (uint8_t)wide;
	return NULL;
}

struct error *cursor_u16(struct cursor *in, uint16_t *value)
{
	uint64_t wide;

	TRY(read_little_endian(in, sizeof(*value), &wide));
	*value = (uint16_t)wide;
	return NULL;
}

struct error *cursor_u32(struct cursor *in, uint32_t *value)
{
	uint64_t wide;

	TRY(read_little_endian(in, sizeof(*value), &wide));
	*value = (uint32_t)wide;
	return NULL;
}

struct error *cursor_u64(struct cursor *in, uint64_t *value)
{
	return read_little_endian(in, sizeof(*value), value);
}

// A tenth byte holds only bit 63, so it is 0 or `top_byte`: the form that this bit takes when set.
static struct error *read_leb(struct cursor *in, uint8_t top_byte, uint64_t *value, unsigned *bits)
{
	const uint8_t *next = in->next;
	uint64_t sum = 0;

	for (unsigned shift = 0; next != in->end; shift += 7) {
		uint8_t byte = *next++;

		if (shift == 63 && byte != 0 && byte != top_byte)
			return cursor_error(in, "a number does not fit in 64 bits");
		sum |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			in->next = next;
			*value = sum;
			*bits = shift + 7;
			return NULL;
		}
	}
	return cursor_error(in, "it ends inside a number");
}

struct error *cursor_uleb(struct cursor *in, uint64_t *value)
{
	unsigned bits;

	return read_leb(in, 0x01, value, &bits);
}

struct error *cursor_sleb(struct cursor *in, int64_t *value)
{
	uint64_t raw = 0;
	unsigned bits = 64;

	TRY(read_leb(in, 0x7f, &raw, &bits));
	if (bits < 64 && raw >> (bits - 1))
		raw |= UINT64_MAX << bits;
	*value = (int64_t)raw;
	return NULL;
}

struct error *cursor_string(struct cursor *in, const char **text)
{
	const uint8_t *nul = cursor_left(in) ? memchr(in->next, 0, cursor_left(in)) : NULL;

	if (!nul)
		return cursor_error(in, "it ends inside a string");
	*text = (const char *)in->next;
	in->next = nul + 1;
	return NULL;
}

struct error *cursor_uleb_at_most(struct cursor *in, uint64_t most, uint64_t *value)
{
	TRY(cursor_uleb(in, value));
	return *value > most ? cursor_error(in, "%" PRIu64 " is out of range", *value) : NULL;
}

struct error *cursor_uleb32_at_most(struct cursor *in, uint32_t most, uint32_t *value)
{
	uint64_t wide = 0;

	TRY(cursor_uleb_at_most(in, most, &wide));
	*value = (uint32_t)wide;
	return NULL;
}
