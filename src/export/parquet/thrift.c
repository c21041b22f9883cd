#include "export/parquet/thrift.h"

enum {
	LONG_LIST = 15, // in place of the count, which then follows
};

static void put_field(struct thrift *record, unsigned field, enum thrift_type type)
{
	buffer_put_u8(record->out, (uint8_t)((field - record->last_field) << 4 | type));
	record->last_field = field;
}

void thrift_put_i32(struct thrift *record, unsigned field, int32_t value)
{
	put_field(record, field, THRIFT_I32);
	thrift_put_integer_item(record->out, value);
}

void thrift_put_i64(struct thrift *record, unsigned field, int64_t value)
{
	put_field(record, field, THRIFT_I64);
	thrift_put_integer_item(record->out, value);
}

void thrift_put_bytes(struct thrift *record, unsigned field, const void *bytes, size_t size)
{
	put_field(record, field, THRIFT_BINARY);
	buffer_put_uleb(record->out, size);
	buffer_put(record->out, bytes, size);
}

void thrift_put_text(struct thrift *record, unsigned field, const char *text)
{
	thrift_put_bytes(record, field, text, strlen(text));
}

struct thrift thrift_begin_struct(struct thrift *record, unsigned field)
{
	put_field(record, field, THRIFT_STRUCT);
	return (struct thrift){ record->out };
}

void thrift_end(struct thrift *record)
{
	buffer_put_u8(record->out, 0);
}

void thrift_begin_list(struct thrift *record, unsigned field, enum thrift_type type, size_t count)
{
	put_field(record, field, THRIFT_LIST);
	buffer_put_u8(record->out, (uint8_t)((count < LONG_LIST ? count : LONG_LIST) << 4 | type));
	if (count >= LONG_LIST)
		buffer_put_uleb(record->out, count);
}

void thrift_put_integer_item(struct buffer *out, int64_t value)
{
	buffer_put_uleb(out, zigzag(value));
}

void thrift_put_text_item(struct buffer *out, const char *text)
{
	buffer_put_uleb(out, strlen(text));
	buffer_put_text(out, text);
}
