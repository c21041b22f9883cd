// The buffer writes what the cursor reads, so they are tested together.
#include "unit.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/memory.h"

#define CURSOR_OVER(...)                                                                           \
	cursor_over((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }), "input")
#define NINE_TIMES(byte) byte, byte, byte, byte, byte, byte, byte, byte, byte

enum kind {
	U8,
	U16,
	U32,
	U64,
	ULEB,
	SLEB,
	STRING,
	KINDS
};

static const char *string_for(uint64_t value)
{
	return &"a string of some length"[value % 24];
}

static void put(struct buffer *out, enum kind kind, uint64_t value)
{
	switch (kind) {
	case U8:
		buffer_put_u8(out, (uint8_t)value);
		break;
	case U16:
		buffer_put_u16(out, (uint16_t)value);
		break;
	case U32:
		buffer_put_u32(out, (uint32_t)value);
		break;
	case U64:
		buffer_put_u64(out, value);
		break;
	case ULEB:
		buffer_put_uleb(out, value);
		break;
	case SLEB:
		buffer_put_sleb(out, (int64_t)value);
		break;
	default:
		buffer_put_string(out, string_for(value));
		break;
	}
}

union value {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
	int64_t s64;
	const char *string;
};

static struct error *get(struct cursor *in, enum kind kind, union value *value)
{
	switch (kind) {
	case U8:
		return cursor_u8(in, &value->u8);
	case U16:
		return cursor_u16(in, &value->u16);
	case U32:
		return cursor_u32(in, &value->u32);
	case U64:
		return cursor_u64(in, &value->u64);
	case ULEB:
		return cursor_uleb(in, &value->u64);
	case SLEB:
		return cursor_sleb(in, &value->s64);
	default:
		return cursor_string(in, &value->string);
	}
}

static void expect_next(struct cursor *in, enum kind kind, uint64_t written)
{
	union value read = { .u64 = 0 };

	assert_ok(get(in, kind, &read));
	if (kind == U8)
		assert_int_equal(read.u8, (uint8_t)written);
	else if (kind == U16)
		assert_int_equal(read.u16, (uint16_t)written);
	else if (kind == U32)
		assert_int_equal(read.u32, (uint32_t)written);
	else if (kind == STRING)
		assert_string_equal(read.string, string_for(written));
	else
		assert_int_equal(read.u64, written);
}

static uint64_t random_value(uint64_t *seed)
{
	uint64_t value = random_any_width(seed);

	return random_below(seed, 2) ? value : ~value;
}

static void what_is_written_reads_back(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 50000; i++)
		put(&out, i % KINDS, random_value(&seed));

	struct cursor in = cursor_over(out.bytes, out.size, "input");

	seed = 1;
	for (int i = 0; i < 50000; i++)
		expect_next(&in, i % KINDS, random_value(&seed));
	assert_int_equal(cursor_left(&in), 0);
}

// Each prefix is its own allocation, so that ASan sees a read past it.
static void every_cut_value_is_refused(void **state)
{
	uint64_t seed = 2;

	for (int i = 0; i < 2000; i++) {
		CLEANUP(buffer_deinit) struct buffer out = { 0 };

		put(&out, i % KINDS, random_value(&seed));
		for (size_t size = 0; size < out.size; size++) {
			AUTO_FREE uint8_t *prefix = memcpy(xmalloc(size), out.bytes, size);
			struct cursor in = cursor_over(prefix, size, "input");
			union value value;

			assert_fails(get(&in, i % KINDS, &value), "input, at byte 0: it ends");
			assert_int_equal(cursor_offset(&in), 0);
		}
	}
}

static void encodings_are_the_standard_ones(void **state)
{
	static const uint8_t expected[] = { 0x02, 0x01, 0x04, 0x03, 0x02, 0x01, 0x7f, 0x80, 0x01,
					    0x3f, 0xc0, 0x00, 0x40, 0xbf, 0x7f, 'a',  0x00 };
	CLEANUP(buffer_deinit) struct buffer out = { 0 };

	buffer_put_u16(&out, 0x0102);
	buffer_put_u32(&out, 0x01020304);
	buffer_put_uleb(&out, 127);
	buffer_put_uleb(&out, 128);
	buffer_put_sleb(&out, 63);
	buffer_put_sleb(&out, 64);
	buffer_put_sleb(&out, -64);
	buffer_put_sleb(&out, -65);
	buffer_put_string(&out, "a");
	assert_int_equal(out.size, sizeof(expected));
	assert_memory_equal(out.bytes, expected, sizeof(expected));
}

static void numbers_stop_at_64_bits(void **state)
{
	union value value;
	struct cursor in = CURSOR_OVER(NINE_TIMES(0xff), 0x01);

	expect_next(&in, ULEB, UINT64_MAX);
	in = CURSOR_OVER(NINE_TIMES(0x80), 0x7f);
	expect_next(&in, SLEB, (uint64_t)INT64_MIN);
	in = CURSOR_OVER(NINE_TIMES(0xff), 0x00);
	expect_next(&in, SLEB, INT64_MAX);

	in = CURSOR_OVER(NINE_TIMES(0xff), 0x02);
	assert_fails(get(&in, ULEB, &value), "64 bits");
	in = CURSOR_OVER(NINE_TIMES(0x80), 0x80, 0x00);
	assert_fails(get(&in, ULEB, &value), "64 bits");
	in = CURSOR_OVER(NINE_TIMES(0x80), 0x01);
	assert_fails(get(&in, SLEB, &value), "64 bits");
}

static void a_claimed_size_cannot_wrap(void **state)
{
	struct cursor in = CURSOR_OVER(1, 2, 3);
	const uint8_t *bytes;

	assert_ok(cursor_skip(&in, 1));
	assert_fails(cursor_bytes(&in, UINT64_MAX, &bytes), "at byte 1");
	assert_fails(cursor_skip(&in, 3), "ends early");
	assert_ok(cursor_bytes(&in, 2, &bytes));
	assert_int_equal(bytes[1], 3);
}

static void nothing_is_a_valid_input_and_output(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };
	struct cursor in = cursor_over(NULL, 0, "input");
	union value value;

	buffer_put(&out, NULL, 0);
	assert_int_equal(out.size, 0);
	assert_non_null(buffer_reserve(&out, 0));
	assert_ok(cursor_skip(&in, 0));
	for (int kind = 0; kind < KINDS; kind++)
		assert_fails(get(&in, kind, &value), "it ends");
}

static void a_large_reserve_keeps_earlier_bytes(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };

	buffer_put_string(&out, "kept");
	memset(buffer_reserve(&out, 100000), 1, 100000);
	assert_int_equal(out.size, sizeof("kept"));
	assert_true(out.capacity >= out.size + 100000);
	assert_string_equal((const char *)out.bytes, "kept");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_reads_back),
		cmocka_unit_test(every_cut_value_is_refused),
		cmocka_unit_test(encodings_are_the_standard_ones),
		cmocka_unit_test(numbers_stop_at_64_bits),
		cmocka_unit_test(a_claimed_size_cannot_wrap),
		cmocka_unit_test(nothing_is_a_valid_input_and_output),
		cmocka_unit_test(a_large_reserve_keeps_earlier_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
