#include "export/parquet/writer.h"

#include "export/parquet/format.h"

void parquet_writer_init(struct parquet_writer *writer, struct sink *sink)
{
	*writer = (struct parquet_writer){
		.sink = sink,
		.pager.zstd = ZSTD_createCCtx(),
		.offset = strlen(PARQUET_MAGIC),
	};
	if (!writer->pager.zstd)
		abort();
	sink_text(sink, PARQUET_MAGIC);
}

void parquet_writer_deinit(struct parquet_writer *writer)
{
	VECTOR_FOR_EACH(column, &writer->columns)
		parquet_column_deinit(column);
	VECTOR_DEINIT(&writer->columns);
	ZSTD_freeCCtx(writer->pager.zstd);
	buffer_deinit(&writer->pager.plain);
	buffer_deinit(&writer->pager.compressed);
	buffer_deinit(&writer->groups);
	buffer_deinit(&writer->pairs);
}

void parquet_add_column(struct parquet_writer *writer, const char *name, enum parquet_type type)
{
	VECTOR_RESERVE(&writer->columns, writer->columns.count + 1);
	parquet_column_init(&writer->columns.items[writer->columns.count++], name, type,
			    &writer->pager);
}

void parquet_add_pair(struct parquet_writer *writer, const char *key, const char *value)
{
	struct thrift pair = { &writer->pairs };

	thrift_put_text(&pair, PAIR_KEY, key);
	thrift_put_text(&pair, PAIR_VALUE, value);
	thrift_end(&pair);
	writer->pair_count++;
}

static void end_pages(struct parquet_writer *writer)
{
	VECTOR_FOR_EACH(column, &writer->columns)
		parquet_column_end_page(column);
}

static void end_group(struct parquet_writer *writer)
{
	struct thrift group = { &writer->groups };
	uint64_t start = writer->offset;
	uint64_t plain_size = 0;

	if (!writer->group_rows)
		return;
	end_pages(writer);
	thrift_begin_list(&group, ROW_GROUP_COLUMNS, THRIFT_STRUCT, writer->columns.count);
	VECTOR_FOR_EACH(column, &writer->columns)
		plain_size +=
			parquet_column_write(column, writer->sink, &writer->offset, group.out);
	thrift_put_i64(&group, ROW_GROUP_TOTAL_BYTE_SIZE, (int64_t)plain_size);
	thrift_put_i64(&group, ROW_GROUP_NUM_ROWS, (int64_t)writer->group_rows);
	thrift_put_i64(&group, ROW_GROUP_FILE_OFFSET, (int64_t)start);
	thrift_put_i64(&group, ROW_GROUP_TOTAL_COMPRESSED_SIZE, (int64_t)(writer->offset - start));
	thrift_end(&group);
	writer->group_count++;
	writer->rows += writer->group_rows;
	writer->group_rows = 0;
	writer->pager.held = 0;
}

void parquet_end_rows(struct parquet_writer *writer, size_t count)
{
	writer->group_rows += count;
	if (writer->group_rows == PARQUET_GROUP_ROWS || writer->pager.held >= PARQUET_GROUP_BYTES)
		end_group(writer);
	else if (writer->group_rows % PARQUET_PAGE_ROWS == 0)
		end_pages(writer);
}

static void put_schema(const struct parquet_writer *writer, struct thrift *file)
{
	struct thrift root = { file->out };

	thrift_begin_list(file, FILE_SCHEMA, THRIFT_STRUCT, 1 + writer->columns.count);
	thrift_put_text(&root, SCHEMA_NAME, "schema");
	thrift_put_i32(&root, SCHEMA_NUM_CHILDREN, (int32_t)writer->columns.count);
	thrift_end(&root);
	VECTOR_FOR_EACH(column, &writer->columns)
		parquet_column_describe(column, file->out);
}

// Without these, readers may not trust the minimums and maximums.
static void put_column_orders(const struct parquet_writer *writer, struct thrift *file)
{
	thrift_begin_list(file, FILE_COLUMN_ORDERS, THRIFT_STRUCT, writer->columns.count);
	for (size_t i = 0; i < writer->columns.count; i++) {
		struct thrift order = { file->out };
		struct thrift by_type = thrift_begin_struct(&order, COLUMN_ORDER_TYPE_ORDER);

		thrift_end(&by_type);
		thrift_end(&order);
	}
}

void parquet_finish(struct parquet_writer *writer)
{
	end_group(writer);

	struct thrift file = { &writer->sink->pending };
	size_t start = file.out->size;

	thrift_put_i32(&file, FILE_VERSION, 1);
	put_schema(writer, &file);
	thrift_put_i64(&file, FILE_NUM_ROWS, (int64_t)writer->rows);
	thrift_begin_list(&file, FILE_ROW_GROUPS, THRIFT_STRUCT, writer->group_count);
	buffer_put(file.out, writer->groups.bytes, writer->groups.size);
	thrift_begin_list(&file, FILE_KEY_VALUE_METADATA, THRIFT_STRUCT, writer->pair_count);
	buffer_put(file.out, writer->pairs.bytes, writer->pairs.size);
	// Java's reader ignores the bounds of texts unless it can parse this.
	thrift_put_text(&file, FILE_CREATED_BY, "weft version " WEFT_VERSION);
	put_column_orders(writer, &file);
	thrift_end(&file);
	buffer_put_u32(file.out, (uint32_t)(file.out->size - start));
	buffer_put_text(file.out, PARQUET_MAGIC);
}
