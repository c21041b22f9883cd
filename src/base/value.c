#include "base/value.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

enum {
	NUMBER_SIZE_MAX = 48,
	ERROR_NUMBER_MAX = 4095,
};

static unsigned unused_bits(const struct field *field)
{
	return field->size && field->size < sizeof(uint64_t) ? 64 - 8 * field->size : 0;
}

uint64_t field_bits(const struct field *field, uint64_t bits)
{
	return bits & UINT64_MAX >> unused_bits(field);
}

bool field_is_signed(const struct field *field)
{
	return field->kind == VALUE_SIGNED || field->kind == VALUE_CHAR ||
	       field->kind == VALUE_SIGNED_OR_ERROR;
}

bool field_can_be_error(const struct field *field)
{
	return field->kind == VALUE_SIGNED_OR_ERROR || field->kind == VALUE_POINTER_OR_ERROR;
}

static bool is_pointer(const struct field *field)
{
	return field->kind == VALUE_POINTER || field->kind == VALUE_STRING ||
	       field->kind == VALUE_POINTER_OR_ERROR;
}

int64_t value_signed(const struct field *field, struct value value)
{
	return (int64_t)(value.bits << unused_bits(field)) >> unused_bits(field);
}

double value_real(const struct field *field, struct value value)
{
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} real = { value.bits };

	return field->size == sizeof(float) ? real.narrow : real.wide;
}

int value_error(const struct field *field, struct value value)
{
	int64_t number = value_signed(field, value);

	if (!field_can_be_error(field))
		return 0;
	return value.state == VALUE_BITS && number < 0 && number >= -ERROR_NUMBER_MAX ? (int)-number
										      : 0;
}

const char *value_enumerator(const struct field *field, struct value value)
{
	for (uint32_t i = 0; i < field->enumerator_count; i++)
		if (field->enumerators[i].bits == value.bits)
			return field->enumerators[i].name;
	return NULL;
}

const char *value_mark(const struct field *field, struct value value)
{
	static const char *const marks[VALUE_STATES] = {
		[VALUE_TRUNCATED] = "truncated",
		[VALUE_UNREADABLE] = "unreadable",
		[VALUE_UNREAD] = "unread",
	};

	if (field->kind == VALUE_STRING && value.state == VALUE_BITS && !value.bits)
		return "null";
	return marks[value.state];
}

static void put(struct buffer *out, const char *text)
{
	buffer_put(out, text, strlen(text));
}

// Takes over `text`.
static void put_made(struct buffer *out, char *text)
{
	put(out, text);
	free(text);
}

#define PUT_NUMBER(out, ...)                                                                       \
	({                                                                                         \
		char digits[NUMBER_SIZE_MAX];                                                      \
		snprintf(digits, sizeof(digits), __VA_ARGS__);                                     \
		put(out, digits);                                                                  \
	})

// With no more digits than it takes to read back as the same number.
static void put_real(struct buffer *out, const struct field *field, double real)
{
	bool narrow = field->size == sizeof(float);
	char text[NUMBER_SIZE_MAX];

	for (int digits = narrow ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if ((narrow ? strtof(text, NULL) : strtod(text, NULL)) == real)
			break;
	}
	put(out, text);
	if (!strpbrk(text, ".e"))
		put(out, ".0");
}

// `quote` goes around what JSON has no number for.
static void put_bits(struct buffer *out, const struct field *field, struct value value,
		     const char *quote)
{
	double real = value_real(field, value);

	if (field_is_signed(field))
		PUT_NUMBER(out, "%" PRId64, value_signed(field, value));
	else if (field->kind == VALUE_BOOL && value.bits <= 1)
		put(out, value.bits ? "true" : "false");
	else if (field->kind == VALUE_UNSIGNED || field->kind == VALUE_BOOL)
		PUT_NUMBER(out, "%" PRIu64, value.bits);
	else if (field->kind != VALUE_FLOAT)
		PUT_NUMBER(out, "%s0x%" PRIx64 "%s", quote, value.bits, quote);
	else if (isnan(real))
		PUT_NUMBER(out, "%sNaN%s", quote, quote);
	else if (isinf(real))
		PUT_NUMBER(out, "%s%sInfinity%s", quote, real < 0 ? "-" : "", quote);
	else
		put_real(out, field, real);
}

static void put_quoted(struct buffer *out, const char *text, char quote)
{
	CLEANUP(buffer_deinit) struct buffer escaped = { 0 };

	for (; *text; text++) {
		if (*text == quote || *text == '\\')
			buffer_put_u8(&escaped, '\\');
		buffer_put_u8(&escaped, *text);
	}
	buffer_put_u8(&escaped, '\0');
	buffer_put_u8(out, quote);
	put_made(out, text_printable((const char *)escaped.bytes));
	buffer_put_u8(out, quote);
}

void value_put_text(struct buffer *out, const struct field *field, struct value value)
{
	const char *name = value_enumerator(field, value);

	if (value.state == VALUE_UNKNOWN)
		put(out, "?");
	else if (value.text)
		put_quoted(out, value.text, '"');
	else if (name)
		put_made(out, text_printable(name));
	else if (field->kind == VALUE_CHAR && value.bits)
		put_quoted(out, (const char[]){ (char)value.bits, '\0' }, '\'');
	else if (field->kind == VALUE_CHAR)
		put(out, "'\\0'");
	else if (is_pointer(field) && !value.bits)
		put(out, "NULL");
	else if (value_error(field, value))
		PUT_NUMBER(out, "-%d", value_error(field, value));
	else
		put_bits(out, field, value, "");
	if (value.state == VALUE_TRUNCATED)
		put(out, "...");
	else if (value.state == VALUE_UNREADABLE || value.state == VALUE_UNREAD)
		put_made(out, xasprintf(" [%s]", value_mark(field, value)));
}

void value_put_json(struct buffer *out, const struct field *field, struct value value)
{
	const char *text = value.text ?: value_enumerator(field, value);

	if (value.state == VALUE_UNKNOWN)
		put(out, "null");
	else if (text)
		put_made(out, text_json(text));
	else
		put_bits(out, field, value, "\"");
}
