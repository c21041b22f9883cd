#include "sample_values.h"

#include <string.h>

#include "base/memory.h"

static struct enumerator colours[] = { { 0, "RED" }, { 0xfffffffd, "BELOW" } };

static struct field fields[SAMPLE_FIELDS] = {
	{ "", VALUE_STRING, 8 },         { "small", VALUE_SIGNED, 1 },
	{ "large", VALUE_UNSIGNED, 8 },  { "flag", VALUE_BOOL, 1 },
	{ "letter", VALUE_CHAR, 1 },     { "single", VALUE_FLOAT, 4 },
	{ "precise", VALUE_FLOAT, 8 },   { "colour", VALUE_SIGNED, 4, 2, colours },
	{ "address", VALUE_POINTER, 8 }, { "text", VALUE_STRING, 8 },
};

const struct signature sample_signature = { SAMPLE_FIELDS, fields };

struct value sample_value(uint32_t field, uint64_t seed)
{
	static const char *const texts[] = { "", "plain", "\033[0m\"\\\n\xff" };
	uint64_t mixed = (seed + field) * UINT64_C(0x9e3779b97f4a7c15);
	struct value value = { VALUE_BITS, field_bits(&fields[field], mixed >> mixed % 64) };

	if (fields[field].kind == VALUE_STRING)
		value.state = (mixed >> 32) % VALUE_STATES;
	if (value.state == VALUE_TEXT || value.state == VALUE_TRUNCATED)
		value.text = texts[(mixed >> 48) % ARRAY_LENGTH(texts)];
	return value;
}

struct buffer sample_entries(uint64_t seed, bool arguments)
{
	struct buffer entries = { 0 };

	if (!arguments)
		values_pack(&entries, RESULT_FIELD, sample_value(RESULT_FIELD, seed));
	for (uint32_t i = FIRST_ARGUMENT_FIELD; arguments && i < SAMPLE_FIELDS; i++)
		values_pack(&entries, i, sample_value(i, seed));
	return entries;
}

char *describe_values(const struct signature *signature, const struct packed_values *values,
		      bool json)
{
	struct value_reader reader = values_open(values);
	struct buffer text = { 0 };

	for (uint32_t i = 0; i < signature->count; i++) {
		const struct field *field = &signature->fields[i];
		struct value value = values_read(&reader, i);

		if (value.state == VALUE_UNKNOWN)
			continue;
		buffer_put(&text, field->name, strlen(field->name));
		buffer_put_u8(&text, '=');
		(json ? value_put_json : value_put_text)(&text, field, value);
		buffer_put_u8(&text, ' ');
	}
	buffer_put_u8(&text, '\0');
	return (char *)text.bytes;
}
