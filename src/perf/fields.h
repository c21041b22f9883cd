// A checked cursor over perf's fields, in either byte order. Records have many optional fields, so
// the first failure is kept, and all that is read after it is 0.
#pragma once

#include "perf/record.h"

struct perf_fields {
	struct cursor in;
	bool is_big_endian;
	struct error *error; // which the caller owns
};

static inline struct perf_fields perf_fields_over(const void *bytes, size_t size,
						  bool is_big_endian, const char *what)
{
	return (struct perf_fields){ cursor_over(bytes, size, what), is_big_endian };
}

// `size` is at most 8.
uint64_t perf_number_at(const uint8_t *bytes, size_t size, bool is_big_endian);

// NULL after a failure.
const uint8_t *perf_take_bytes(struct perf_fields *fields, uint64_t size);

uint64_t perf_take_u64(struct perf_fields *fields);
uint32_t perf_take_u32(struct perf_fields *fields);
uint16_t perf_take_u16(struct perf_fields *fields);
struct perf_words perf_take_words(struct perf_fields *fields, uint64_t count, unsigned words_each);

// "" after a failure.
const char *perf_take_string(struct perf_fields *fields);

static inline int32_t perf_take_id(struct perf_fields *fields)
{
	return (int32_t)perf_take_u32(fields);
}

static inline uint64_t perf_take_if(struct perf_fields *fields, uint64_t is_there)
{
	return is_there ? perf_take_u64(fields) : 0;
}
