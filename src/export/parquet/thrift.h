// Writes Thrift's compact protocol, in which Parquet describes its pages and files.
#pragma once

#include "base/buffer.h"

enum thrift_type {
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_STRUCT = 12,
};

// A struct that is being written. Its fields must come in rising order, at most 15 apart. One that
// is outermost, or an item of a list, begins as `{ out }`.
struct thrift {
	struct buffer *out;
	unsigned last_field;
};

void thrift_put_i32(struct thrift *record, unsigned field, int32_t value);
void thrift_put_i64(struct thrift *record, unsigned field, int64_t value);
void thrift_put_bytes(struct thrift *record, unsigned field, const void *bytes, size_t size);
void thrift_put_text(struct thrift *record, unsigned field, const char *text);

struct thrift thrift_begin_struct(struct thrift *record, unsigned field);
void thrift_end(struct thrift *record);

// Exactly `count` items must follow. A list has no end.
void thrift_begin_list(struct thrift *record, unsigned field, enum thrift_type type, size_t count);
void thrift_put_integer_item(struct buffer *out, int64_t value);
void thrift_put_text_item(struct buffer *out, const char *text);

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}
