#include "unit.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "export/protobuf.h"

#define assert_encoded(out, literal)                                                               \
	do {                                                                                       \
		assert_int_equal((out).size, sizeof(literal) - 1);                                 \
		assert_memory_equal((out).bytes, literal, sizeof(literal) - 1);                    \
	} while (0)

static void numbers_are_tagged_varints(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };

	protobuf_put_number(&out, 1, 0);
	protobuf_put_number(&out, 15, 127);
	protobuf_put_number(&out, 16, 128);
	protobuf_put_number(&out, 2, (uint64_t)-2);
	assert_encoded(out, "\x08\x00"
			    "\x78\x7f"
			    "\x80\x01\x80\x01"
			    "\x10\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}

static void text_is_printable_or_absent(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };

	protobuf_put_text(&out, 1, "");
	protobuf_put_text(&out, 2, NULL);
	protobuf_put_text(&out, 3, "\xc3\xa9\xff\n");
	assert_encoded(out, "\x0a\x00"
			    "\x1a\x08\xc3\xa9\\xff\\n");
}

static uint64_t read_varint(struct cursor *in)
{
	uint64_t value;

	assert_ok(cursor_uleb(in, &value));
	return value;
}

static struct cursor read_message(struct cursor *in, uint64_t field)
{
	const uint8_t *bytes;

	assert_int_equal(read_varint(in), field << 3 | 2);
	uint64_t size = read_varint(in);
	assert_ok(cursor_bytes(in, size, &bytes));
	return cursor_over(bytes, size, "message");
}

static void a_message_moves_when_its_size_needs_more_bytes(void **state)
{
	static const struct {
		size_t size, size_bytes;
	} cases[] = { { 0, 1 },     { 127, 1 },     { 128, 2 },    { 16383, 2 },
		      { 16384, 3 }, { 2097151, 3 }, { 2097152, 4 } };

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		CLEANUP(buffer_deinit) struct buffer out = { 0 };
		size_t begun = protobuf_begin(&out, 7);

		for (size_t at = 0; at < cases[i].size; at++)
			buffer_put_u8(&out, at % 251);
		protobuf_end(&out, begun);
		assert_int_equal(out.size, 1 + cases[i].size_bytes + cases[i].size);

		struct cursor in = cursor_over(out.bytes, out.size, "output");
		struct cursor body = read_message(&in, 7);

		assert_int_equal(cursor_left(&body), cases[i].size);
		for (size_t at = 0; at < cases[i].size; at++)
			assert_true(body.next[at] == at % 251);
	}
}

static uint32_t random_field(uint64_t *seed)
{
	return 1 + random_any_width(seed) % ((1U << 29) - 1);
}

static void write_fields(struct buffer *out, uint64_t *seed, unsigned levels)
{
	for (uint64_t left = random_below(seed, 12); left; left--) {
		uint32_t field = random_field(seed);

		if (levels && random_below(seed, 3) == 0) {
			size_t begun = protobuf_begin(out, field);

			write_fields(out, seed, levels - 1);
			protobuf_end(out, begun);
		} else {
			protobuf_put_number(out, field, random_any_width(seed));
		}
	}
}

// Draws the same numbers as `write_fields`.
static void expect_fields(struct cursor in, uint64_t *seed, unsigned levels)
{
	for (uint64_t left = random_below(seed, 12); left; left--) {
		uint64_t field = random_field(seed);

		if (levels && random_below(seed, 3) == 0) {
			expect_fields(read_message(&in, field), seed, levels - 1);
		} else {
			assert_int_equal(read_varint(&in), field << 3);
			assert_int_equal(read_varint(&in), random_any_width(seed));
		}
	}
	assert_int_equal(cursor_left(&in), 0);
}

static void random_nested_messages_read_back(void **state)
{
	for (uint64_t round = 0; round < 200; round++) {
		CLEANUP(buffer_deinit) struct buffer out = { 0 };
		uint64_t seed = round;

		write_fields(&out, &seed, 8);
		seed = round;
		expect_fields(cursor_over(out.bytes, out.size, "output"), &seed, 8);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_tagged_varints),
		cmocka_unit_test(text_is_printable_or_absent),
		cmocka_unit_test(a_message_moves_when_its_size_needs_more_bytes),
		cmocka_unit_test(random_nested_messages_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
