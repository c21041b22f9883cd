#include "syscalls/put.h"

enum {
	DECIMAL_DIGITS_LIMIT = 20,
	ESCAPE_SIZE_LIMIT = 4,
};

static const char hex_digits[] = "0123456789abcdef";

void put_unsigned(struct buffer *out, uint64_t value)
{
	uint8_t *digits = put_room(out, DECIMAL_DIGITS_LIMIT);
	size_t count = 1;

	for (uint64_t power = 10; count < DECIMAL_DIGITS_LIMIT && power <= value; power *= 10)
		count++;
	out->size += count;
	for (; count; value /= 10)
		digits[--count] = '0' + value % 10;
}

void put_signed(struct buffer *out, int64_t value)
{
	if (value < 0)
		put_char(out, '-');
	put_unsigned(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void put_hex(struct buffer *out, uint64_t value)
{
	if (!value) {
		put_char(out, '0');
		return;
	}
	put_word(out, "0x");

	size_t count = 16 - __builtin_clzll(value) / 4;
	uint8_t *digits = put_room(out, count);

	out->size += count;
	for (; count; value >>= 4)
		digits[--count] = hex_digits[value & 15];
}

void put_address(struct buffer *out, uint64_t value)
{
	if (value)
		put_hex(out, value);
	else
		put_word(out, "NULL");
}

void put_escaped(struct buffer *out, const uint8_t *bytes, size_t size, char closer)
{
	static const char letters[256] = {
		['\0'] = '0', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
	};
	uint8_t *at = put_room(out, size * ESCAPE_SIZE_LIMIT);

	for (size_t i = 0; i < size; i++) {
		uint8_t byte = bytes[i];

		if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != (uint8_t)closer) {
			*at++ = byte;
			continue;
		}
		// "\0" before a digit would read as one octal escape.
		bool is_ambiguous = !byte && i + 1 < size && (unsigned)(bytes[i + 1] - '0') < 10;

		*at++ = '\\';
		if (letters[byte] && !is_ambiguous) {
			*at++ = letters[byte];
		} else {
			*at++ = 'x';
			*at++ = hex_digits[byte >> 4];
			*at++ = hex_digits[byte & 15];
		}
	}
	out->size = at - out->bytes;
}

void put_quoted(struct buffer *out, const uint8_t *bytes, size_t size, bool is_truncated)
{
	put_char(out, '"');
	put_escaped(out, bytes, size, '"');
	put_char(out, '"');
	if (is_truncated)
		put_word(out, "...");
}
