#include "export/parquet/column.h"

#include <endian.h>

#include "base/cleanup.h"
#include "base/numbers.h"
#include "export/parquet/encodings.h"
#include "export/parquet/format.h"

enum {
	// Packed times are mostly noise, and are not worth a search.
	INTEGER_LEVEL = -10,
	OTHER_LEVEL = 1,
	LONGEST_BOUND = 256, // a longer text as a minimum or maximum would bloat the footer
	TEXT_OVERHEAD = 80,  // about what a set needs for each text
};

static const struct {
	int32_t physical, encoding;
	size_t size; // of a minimum or maximum
} storage[] = {
	[PARQUET_INTEGER] = { PHYSICAL_INT64, ENCODING_DELTA_BINARY_PACKED, 8 },
	[PARQUET_BOOLEAN] = { PHYSICAL_BOOLEAN, ENCODING_RLE, 1 },
	[PARQUET_TEXT] = { PHYSICAL_BYTE_ARRAY, ENCODING_RLE_DICTIONARY },
};

static void define_all(struct parquet_column *column)
{
	for (size_t i = 0; i < PARQUET_PAGE_ROWS; i++)
		column->defined[i] = 1;
}

static void begin_chunk(struct parquet_column *column)
{
	column->chunk = (struct parquet_chunk){ .least = INT64_MAX, .most = INT64_MIN };
}

void parquet_column_init(struct parquet_column *column, const char *name, enum parquet_type type,
			 struct parquet_pager *pager)
{
	column->name = name;
	column->type = type;
	column->pager = pager;
	column->count = column->null_count = column->repeats = 0;
	define_all(column);
	begin_chunk(column);
}

void parquet_column_deinit(struct parquet_column *column)
{
	buffer_deinit(&column->chunk.pages);
	text_set_deinit(&column->chunk.dictionary);
	parquet_forget_keys(column);
}

void parquet_put_text(struct parquet_column *column, const char *text)
{
	struct text_set *dictionary = &column->chunk.dictionary;
	size_t known = dictionary->texts.count;
	uint32_t number = text_set_add(dictionary, text);

	if (number == known)
		column->pager->held += strlen(text) + TEXT_OVERHEAD;
	parquet_put_integer(column, number);
}

void parquet_put_keyed(struct parquet_column *column, size_t key, const char *text)
{
	struct parquet_chunk *chunk = &column->chunk;

	parquet_put_text(column, text);
	VECTOR_RESERVE(&chunk->keyed, key + 1);
	chunk->keyed.count = chunk->keyed.capacity;
	chunk->keyed.items[key] = (uint32_t)column->values[column->count - 1] + 1;
}

void parquet_forget_keys(struct parquet_column *column)
{
	VECTOR_DEINIT(&column->chunk.keyed);
}

static void compress_page(struct parquet_pager *pager, int level)
{
	size_t room = ZSTD_compressBound(pager->plain.size);

	pager->compressed.size = 0;
	pager->compressed.size =
		ZSTD_compressCCtx(pager->zstd, buffer_reserve(&pager->compressed, room), room,
				  pager->plain.bytes, pager->plain.size, level);
	if (ZSTD_isError(pager->compressed.size))
		abort(); // with that much room, only an allocation can have failed
}

// Moves the pager's plain bytes to `out`, compressed and behind a header.
static void put_page(struct parquet_column *column, unsigned type, size_t count, struct buffer *out)
{
	struct parquet_pager *pager = column->pager;
	struct thrift page = { out };
	size_t start = out->size;
	bool is_data = type == PAGE_OF_DATA;

	compress_page(pager, column->type == PARQUET_INTEGER ? INTEGER_LEVEL : OTHER_LEVEL);
	thrift_put_i32(&page, PAGE_TYPE, (int32_t)type);
	thrift_put_i32(&page, PAGE_UNCOMPRESSED_SIZE, (int32_t)pager->plain.size);
	thrift_put_i32(&page, PAGE_COMPRESSED_SIZE, (int32_t)pager->compressed.size);

	struct thrift content =
		thrift_begin_struct(&page, is_data ? PAGE_DATA_HEADER : PAGE_DICTIONARY_HEADER);

	thrift_put_i32(&content, CONTENT_NUM_VALUES, (int32_t)count);
	thrift_put_i32(&content, CONTENT_ENCODING,
		       is_data ? storage[column->type].encoding : ENCODING_PLAIN);
	if (is_data) {
		thrift_put_i32(&content, CONTENT_DEFINITION_LEVEL_ENCODING, ENCODING_RLE);
		thrift_put_i32(&content, CONTENT_REPETITION_LEVEL_ENCODING, ENCODING_RLE);
	}
	thrift_end(&content);
	thrift_end(&page);
	column->chunk.plain_size += out->size - start + pager->plain.size;
	buffer_put(out, pager->compressed.bytes, pager->compressed.size);
	pager->held += out->size - start;
	pager->plain.size = 0;
}

void parquet_repeat(struct parquet_column *column, size_t count)
{
	uint64_t value = column->values[column->count - 1];

	if (column->repeats == column->count - 1 && value == column->values[0]) {
		column->repeats = column->count += count;
		return;
	}
	for (uint64_t *room = parquet_put_integers(column, count); count--;)
		*room++ = value;
}

// With `are_equal`, only the first of the values is there.
static void put_runs(struct buffer *out, const uint64_t *values, size_t count, bool are_equal,
		     unsigned width)
{
	if (are_equal)
		parquet_put_equal_run(out, values[0], count, width);
	else
		parquet_put_runs(out, values, count, width);
}

// Runs of one bit, behind their length.
static void put_bits(struct buffer *out, const uint64_t *values, size_t count, bool are_equal)
{
	size_t start = out->size;

	buffer_put_u32(out, 0);
	put_runs(out, values, count, are_equal, 1);

	uint32_t length = htole32((uint32_t)(out->size - start - sizeof(length)));

	memcpy(out->bytes + start, &length, sizeof(length));
}

static void widen_bounds(struct parquet_chunk *chunk, const uint64_t *values, size_t count)
{
	int64_t least = chunk->least;
	int64_t most = chunk->most;

	for (size_t i = 0; i < count; i++) {
		least = (int64_t)values[i] < least ? (int64_t)values[i] : least;
		most = (int64_t)values[i] > most ? (int64_t)values[i] : most;
	}
	chunk->least = least;
	chunk->most = most;
}

static void put_values(struct parquet_column *column, struct buffer *out)
{
	uint64_t *values = column->values;
	size_t count = column->count;
	bool are_equal = count && column->repeats == count;

	for (size_t i = 1; !are_equal && i < column->repeats; i++)
		values[i] = values[0];
	if (column->type == PARQUET_TEXT) {
		unsigned width = bit_width(larger(column->chunk.dictionary.texts.count, 2) - 1);

		buffer_put_u8(out, (uint8_t)width);
		put_runs(out, values, count, are_equal, width);
		return;
	}
	widen_bounds(&column->chunk, values, are_equal ? 1 : count);
	if (column->type == PARQUET_BOOLEAN)
		put_bits(out, values, count, are_equal);
	else if (are_equal)
		parquet_put_equal_deltas(out, values[0], count);
	else
		parquet_put_deltas(out, values, count);
}

void parquet_column_end_page(struct parquet_column *column)
{
	struct parquet_chunk *chunk = &column->chunk;
	size_t rows = column->count + column->null_count;

	if (!rows)
		return;
	put_bits(&column->pager->plain, column->defined, rows, !column->null_count);
	put_values(column, &column->pager->plain);
	put_page(column, PAGE_OF_DATA, rows, &chunk->pages);
	chunk->rows += rows;
	chunk->nulls += column->null_count;
	if (column->null_count)
		define_all(column);
	column->count = column->null_count = column->repeats = 0;
}

static void put_dictionary(struct parquet_column *column, struct buffer *out)
{
	const struct text_set *dictionary = &column->chunk.dictionary;

	VECTOR_FOR_EACH(text, &dictionary->texts) {
		buffer_put_u32(&column->pager->plain, (uint32_t)strlen(*text));
		buffer_put_text(&column->pager->plain, *text);
	}
	put_page(column, PAGE_OF_DICTIONARY, dictionary->texts.count, out);
}

// Parquet orders texts by their unsigned bytes, as strcmp does.
static void put_text_bounds(struct thrift *statistics, const struct text_set *dictionary)
{
	const char *least = dictionary->texts.items[0];
	const char *most = least;

	VECTOR_FOR_EACH(text, &dictionary->texts) {
		least = strcmp(*text, least) < 0 ? *text : least;
		most = strcmp(*text, most) > 0 ? *text : most;
	}
	if (strlen(least) > LONGEST_BOUND || strlen(most) > LONGEST_BOUND)
		return;
	thrift_put_text(statistics, STATISTICS_MAX_VALUE, most);
	thrift_put_text(statistics, STATISTICS_MIN_VALUE, least);
}

static void put_statistics(const struct parquet_column *column, struct thrift *meta)
{
	const struct parquet_chunk *chunk = &column->chunk;
	struct thrift statistics = thrift_begin_struct(meta, META_STATISTICS);
	uint64_t most = htole64((uint64_t)chunk->most);
	uint64_t least = htole64((uint64_t)chunk->least);

	thrift_put_i64(&statistics, STATISTICS_NULL_COUNT, (int64_t)chunk->nulls);
	if (chunk->dictionary.texts.count) {
		put_text_bounds(&statistics, &chunk->dictionary);
	} else if (chunk->nulls < chunk->rows) {
		thrift_put_bytes(&statistics, STATISTICS_MAX_VALUE, &most,
				 storage[column->type].size);
		thrift_put_bytes(&statistics, STATISTICS_MIN_VALUE, &least,
				 storage[column->type].size);
	}
	thrift_end(&statistics);
}

static void describe_chunk(const struct parquet_column *column, uint64_t offset,
			   size_t dictionary_size, struct buffer *out)
{
	const struct parquet_chunk *chunk = &column->chunk;
	// Of the levels, the values unless theirs is the same, and any dictionary.
	const int32_t encodings[] = { ENCODING_RLE, storage[column->type].encoding,
				      ENCODING_PLAIN };
	size_t count = 1 + (encodings[1] != ENCODING_RLE) + (column->type == PARQUET_TEXT);
	struct thrift outer = { out };

	thrift_put_i64(&outer, COLUMN_CHUNK_FILE_OFFSET, 0); // required, but obsolete

	struct thrift meta = thrift_begin_struct(&outer, COLUMN_CHUNK_META_DATA);

	thrift_put_i32(&meta, META_TYPE, storage[column->type].physical);
	thrift_begin_list(&meta, META_ENCODINGS, THRIFT_I32, count);
	for (size_t i = 0; i < count; i++)
		thrift_put_integer_item(out, encodings[i]);
	thrift_begin_list(&meta, META_PATH_IN_SCHEMA, THRIFT_BINARY, 1);
	thrift_put_text_item(out, column->name);
	thrift_put_i32(&meta, META_CODEC, CODEC_ZSTD);
	thrift_put_i64(&meta, META_NUM_VALUES, (int64_t)chunk->rows);
	thrift_put_i64(&meta, META_TOTAL_UNCOMPRESSED_SIZE, (int64_t)chunk->plain_size);
	thrift_put_i64(&meta, META_TOTAL_COMPRESSED_SIZE,
		       (int64_t)(dictionary_size + chunk->pages.size));
	thrift_put_i64(&meta, META_DATA_PAGE_OFFSET, (int64_t)(offset + dictionary_size));
	if (dictionary_size)
		thrift_put_i64(&meta, META_DICTIONARY_PAGE_OFFSET, (int64_t)offset);
	put_statistics(column, &meta);
	thrift_end(&meta);
	thrift_end(&outer);
}

uint64_t parquet_column_write(struct parquet_column *column, struct sink *sink, uint64_t *offset,
			      struct buffer *description)
{
	CLEANUP(buffer_deinit) struct buffer dictionary = { 0 };
	const struct buffer *pages = &column->chunk.pages;

	if (column->type == PARQUET_TEXT) {
		put_dictionary(column, &dictionary);
		sink_bytes(sink, dictionary.bytes, dictionary.size);
	}
	sink_bytes(sink, pages->bytes, pages->size);
	sink_end_record(sink);
	describe_chunk(column, *offset, dictionary.size, description);
	*offset += dictionary.size + pages->size;

	uint64_t plain_size = column->chunk.plain_size;

	parquet_column_deinit(column);
	begin_chunk(column);
	return plain_size;
}

void parquet_column_describe(const struct parquet_column *column, struct buffer *out)
{
	struct thrift element = { out };

	thrift_put_i32(&element, SCHEMA_TYPE, storage[column->type].physical);
	thrift_put_i32(&element, SCHEMA_REPETITION_TYPE, REPETITION_OPTIONAL);
	thrift_put_text(&element, SCHEMA_NAME, column->name);
	if (column->type == PARQUET_TEXT) {
		thrift_put_i32(&element, SCHEMA_CONVERTED_TYPE, CONVERTED_UTF8);

		struct thrift logical = thrift_begin_struct(&element, SCHEMA_LOGICAL_TYPE);
		struct thrift string = thrift_begin_struct(&logical, LOGICAL_TYPE_STRING);

		thrift_end(&string);
		thrift_end(&logical);
	}
	thrift_end(&element);
}
