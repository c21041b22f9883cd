#include "perf/fields.h"

#include <endian.h>
#include <string.h>

uint64_t perf_number_at(const uint8_t *bytes, size_t size, bool is_big_endian)
{
	uint64_t value = 0;

	memcpy(&value, bytes, size);
	return is_big_endian ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

uint64_t perf_word(const struct perf_words *words, size_t index)
{
	return perf_number_at(words->bytes + index * sizeof(uint64_t), sizeof(uint64_t),
			      words->is_big_endian);
}

const uint8_t *perf_take_bytes(struct perf_fields *fields, uint64_t size)
{
	const uint8_t *bytes = NULL;

	if (!fields->error)
		fields->error = cursor_bytes(&fields->in, size, &bytes);
	return fields->error ? NULL : bytes;
}

static uint64_t take_number(struct perf_fields *fields, size_t size)
{
	const uint8_t *bytes = perf_take_bytes(fields, size);

	return bytes ? perf_number_at(bytes, size, fields->is_big_endian) : 0;
}

uint64_t perf_take_u64(struct perf_fields *fields)
{
	return take_number(fields, sizeof(uint64_t));
}

uint32_t perf_take_u32(struct perf_fields *fields)
{
	return (uint32_t)take_number(fields, sizeof(uint32_t));
}

uint16_t perf_take_u16(struct perf_fields *fields)
{
	return (uint16_t)take_number(fields, sizeof(uint16_t));
}

struct perf_words perf_take_words(struct perf_fields *fields, uint64_t count, unsigned words_each)
{
	uint64_t size;

	if (__builtin_mul_overflow(count, words_each * sizeof(uint64_t), &size))
		size = UINT64_MAX;
	const uint8_t *bytes = perf_take_bytes(fields, size);

	return (struct perf_words){ bytes, bytes ? (uint32_t)(size / sizeof(uint64_t)) : 0,
				    fields->is_big_endian };
}

const char *perf_take_string(struct perf_fields *fields)
{
	const char *text = "";

	if (!fields->error)
		fields->error = cursor_string(&fields->in, &text);
	return fields->error ? "" : text;
}
