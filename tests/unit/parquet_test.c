// The decoders here follow Encodings.md bit by bit. Whole files are judged in the end-to-end tests.
#include "unit.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "export/parquet/encodings.h"
#include "export/parquet/writer.h"

enum {
	MOST_VALUES = 600,
	ROUNDS = 600,
};

#define assert_encoded(out, literal)                                                               \
	do {                                                                                       \
		assert_int_equal((out).size, sizeof(literal) - 1);                                 \
		assert_memory_equal((out).bytes, literal, sizeof(literal) - 1);                    \
	} while (0)

static uint64_t take_uleb(struct cursor *in)
{
	uint64_t value;

	assert_ok(cursor_uleb(in, &value));
	return value;
}

static uint64_t take_zigzag(struct cursor *in)
{
	uint64_t value = take_uleb(in);

	return value >> 1 ^ -(value & 1);
}

static const uint8_t *take_bytes(struct cursor *in, size_t size)
{
	const uint8_t *bytes;

	assert_ok(cursor_bytes(in, size, &bytes));
	return bytes;
}

static uint64_t packed_value(const uint8_t *bytes, size_t index, unsigned width)
{
	uint64_t value = 0;

	for (size_t bit = 0, at = index * width; bit < width; bit++, at++)
		value |= (uint64_t)(bytes[at / 8] >> at % 8 & 1) << bit;
	return value;
}

static void check_runs(struct cursor in, const uint64_t *values, size_t count, unsigned width)
{
	for (size_t at = 0; at < count;) {
		uint64_t head = take_uleb(&in);
		bool is_packed = head & 1;
		size_t length = is_packed ? head / 2 * 8 : head / 2;
		const uint8_t *bytes =
			take_bytes(&in, is_packed ? head / 2 * width : (width + 7) / 8);

		assert_in_range(length, 1, count - at + (is_packed ? 7 : 0));
		for (size_t i = 0; i < length && at < count; i++)
			assert_int_equal(packed_value(bytes, is_packed ? i : 0, width),
					 values[at++]);
	}
	assert_int_equal(cursor_left(&in), 0);
}

static void check_deltas(struct cursor in, const uint64_t *values, size_t count)
{
	uint64_t block = take_uleb(&in);
	uint64_t miniblocks = take_uleb(&in);

	assert_true(miniblocks && block % 128 == 0 && block / miniblocks % 32 == 0);
	assert_int_equal(take_uleb(&in), count);

	uint64_t value = take_zigzag(&in);

	assert_int_equal(value, count ? values[0] : 0);
	for (size_t at = 1; at < count;) {
		uint64_t least = take_zigzag(&in);
		const uint8_t *widths = take_bytes(&in, miniblocks);

		for (size_t i = 0; i < miniblocks && at < count; i++) {
			const uint8_t *bytes = take_bytes(&in, block / miniblocks * widths[i] / 8);

			assert_in_range(widths[i], 0, 64);
			for (size_t j = 0; j < block / miniblocks && at < count; j++) {
				value += least + packed_value(bytes, j, widths[i]);
				assert_int_equal(value, values[at++]);
			}
		}
	}
	assert_int_equal(cursor_left(&in), 0);
}

// Values of `width` bits, in runs of one length or another.
static size_t fill(uint64_t *seed, uint64_t *values, unsigned width)
{
	size_t count =
		random_below(seed, 4) ? random_below(seed, MOST_VALUES) : random_below(seed, 3);
	uint64_t odds_of_change = UINT64_C(1) << random_below(seed, 10);

	for (size_t i = 0; i < count; i++)
		values[i] = i && random_below(seed, odds_of_change)
				    ? values[i - 1]
				    : random_next(seed) >> (64 - width);
	return count;
}

static void runs_match_the_example_of_the_specification(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };

	parquet_put_runs(&out, (const uint64_t[]){ 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 3);
	assert_encoded(out, "\x03\x88\xc6\xfa");
}

static void any_values_come_back_from_runs(void **state)
{
	uint64_t seed = 1;
	uint64_t values[MOST_VALUES];

	for (unsigned round = 0; round < ROUNDS; round++) {
		CLEANUP(buffer_deinit) struct buffer out = { 0 };
		unsigned width = 1 + round % 32;
		size_t count = fill(&seed, values, width);

		parquet_put_runs(&out, values, count, width);
		check_runs(cursor_over(out.bytes, out.size, "runs"), values, count, width);
	}
}

static void any_values_come_back_from_deltas(void **state)
{
	uint64_t seed = 2;
	uint64_t values[MOST_VALUES];

	for (unsigned round = 0; round < ROUNDS; round++) {
		CLEANUP(buffer_deinit) struct buffer out = { 0 };
		size_t count = fill(&seed, values, 1 + round % 64);

		for (size_t i = 1; i < count && round % 3 == 0; i++)
			values[i] += values[i - 1];
		parquet_put_deltas(&out, values, count);
		check_deltas(cursor_over(out.bytes, out.size, "deltas"), values, count);
	}
}

static void one_value_comes_back_any_number_of_times(void **state)
{
	uint64_t values[MOST_VALUES];

	for (size_t count = 1; count <= MOST_VALUES; count++) {
		CLEANUP(buffer_deinit) struct buffer runs = { 0 };
		CLEANUP(buffer_deinit) struct buffer deltas = { 0 };

		values[count - 1] = 70000;
		parquet_put_equal_run(&runs, values[0], count, 17);
		check_runs(cursor_over(runs.bytes, runs.size, "runs"), values, count, 17);
		parquet_put_equal_deltas(&deltas, values[0], count);
		check_deltas(cursor_over(deltas.bytes, deltas.size, "deltas"), values, count);
	}
}

static void thrift_numbers_fields_by_their_distance(void **state)
{
	CLEANUP(buffer_deinit) struct buffer out = { 0 };
	struct thrift outer = { &out };

	thrift_put_i32(&outer, 1, -1);

	struct thrift inner = thrift_begin_struct(&outer, 3);

	thrift_put_text(&inner, 2, "ab");
	thrift_end(&inner);
	thrift_put_i64(&outer, 4, 64);
	thrift_begin_list(&outer, 5, THRIFT_I32, 14);
	thrift_begin_list(&outer, 6, THRIFT_STRUCT, 15);
	assert_encoded(out, "\x15\x01"
			    "\x2c\x28\x02"
			    "ab\x00"
			    "\x16\x80\x01"
			    "\x19\xe5"
			    "\x19\xfc\x0f");
}

static void long_distinct_texts_end_a_row_group_early(void **state)
{
	enum {
		TEXT_SIZE = 1 << 20
	};
	AUTO_CLOSE int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	AUTO_FREE char *text = xcalloc(TEXT_SIZE + 1, 1);
	CLEANUP(sink_deinit) struct sink sink;
	CLEANUP(parquet_writer_deinit) struct parquet_writer writer = { 0 };

	assert_ok(sink_init(&sink, fd, false));
	parquet_writer_init(&writer, &sink);
	parquet_add_column(&writer, "text", PARQUET_TEXT);
	memset(text, 'a', TEXT_SIZE);
	for (size_t i = 0; i <= PARQUET_GROUP_BYTES / TEXT_SIZE; i++) {
		text[i] = 'b';
		parquet_put_text(writer.columns.items, text);
		parquet_end_rows(&writer, 1);
	}
	parquet_finish(&writer);
	assert_int_equal(writer.group_count, 2);
	assert_int_equal(writer.rows, PARQUET_GROUP_BYTES / TEXT_SIZE + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_match_the_example_of_the_specification),
		cmocka_unit_test(any_values_come_back_from_runs),
		cmocka_unit_test(any_values_come_back_from_deltas),
		cmocka_unit_test(one_value_comes_back_any_number_of_times),
		cmocka_unit_test(thrift_numbers_fields_by_their_distance),
		cmocka_unit_test(long_distinct_texts_end_a_row_group_early),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
