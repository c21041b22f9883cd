#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"

#define REPLACEMENT_CHARACTER 0xfffd

struct character {
	uint32_t code;   // the byte itself, if not valid
	unsigned length; // in bytes
	bool valid;
};

// Refuses overlong forms, surrogates and codes past U+10FFFF, as RFC 3629 does.
static struct character decode_utf8(const char *text)
{
	static const uint32_t least_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	const struct character invalid = { bytes[0], 1, false };

	if (bytes[0] < 0x80)
		return (struct character){ bytes[0], 1, true };
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return invalid;

	unsigned length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x7fU >> length);

	for (unsigned i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least_code[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){ code, length, true };
}

static bool is_control(uint32_t code)
{
	if (code < 0x80)
		return code < 0x20 || code == 0x7f;
	return code < 0xa0 ||                                        // C1
	       code == 0x061c || code == 0x200e || code == 0x200f || // direction marks
	       (code >= 0x2028 && code <= 0x202e) || // line separators, embeddings, overrides
	       (code >= 0x2066 && code <= 0x2069);   // isolates
}

static void put_hex_escape(struct buffer *out, char letter, uint32_t code, unsigned digits)
{
	buffer_put_u8(out, '\\');
	buffer_put_u8(out, letter);
	while (digits--)
		buffer_put_u8(out, "0123456789abcdef"[code >> (4 * digits) & 0xf]);
}

// Writes the escapes that C and JSON share.
static bool put_short_escape(struct buffer *out, uint32_t code)
{
	switch (code) {
	case '\n':
		buffer_put(out, "\\n", 2);
		return true;
	case '\r':
		buffer_put(out, "\\r", 2);
		return true;
	case '\t':
		buffer_put(out, "\\t", 2);
		return true;
	default:
		return false;
	}
}

// Copies the characters that no form of text escapes, and returns what follows them.
static const char *put_plain_run(struct buffer *out, const char *text)
{
	const char *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	if (end > text)
		buffer_put(out, text, (size_t)(end - text));
	return end;
}

char *text_printable(const char *text)
{
	struct buffer out = { 0 };

	while (*(text = put_plain_run(&out, text))) {
		struct character next = decode_utf8(text);

		if (next.valid && !is_control(next.code))
			buffer_put(&out, text, next.length);
		else if (next.length > 1)
			put_hex_escape(&out, 'u', next.code, 4);
		else if (!put_short_escape(&out, next.code))
			put_hex_escape(&out, 'x', next.code, 2);
		text += next.length;
	}
	buffer_put_u8(&out, '\0');
	return (char *)out.bytes;
}

char *text_json(const char *text)
{
	struct buffer out = { 0 };

	if (!text)
		return xstrdup("null");
	buffer_put_u8(&out, '"');
	while (*(text = put_plain_run(&out, text))) {
		struct character next = decode_utf8(text);

		if (*text == '"' || *text == '\\')
			buffer_put_u8(&out, '\\');
		if (!next.valid)
			put_hex_escape(&out, 'u', REPLACEMENT_CHARACTER, 4);
		else if (!is_control(next.code))
			buffer_put(&out, text, next.length);
		else if (!put_short_escape(&out, next.code))
			put_hex_escape(&out, 'u', next.code, 4);
		text += next.length;
	}
	buffer_put_string(&out, "\"");
	return (char *)out.bytes;
}

void text_write_json(FILE *out, const char *text)
{
	AUTO_FREE char *json = text_json(text);

	fputs(json, out);
}

void text_write_csv(FILE *out, const char *text)
{
	AUTO_FREE char *field = text_printable(text);
	char first = field[strspn(field, " ")];
	bool formula = first && strchr("=+-@", first);

	// Spreadsheets in many locales split at semicolons.
	if (!formula && !strpbrk(field, ",;\"")) {
		fputs(field, out);
		return;
	}
	fputs(formula ? "\"'" : "\"", out);
	for (const char *at = field; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

bool starts_with(const char *text, const char *start)
{
	return text && strncmp(text, start, strlen(start)) == 0;
}
