#include "export/parquet/parquet.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "export/flaws.h"
#include "export/parquet/overlap.h"
#include "export/parquet/writer.h"

static const enum parquet_type stored_types[] = {
	[TYPE_INTEGER] = PARQUET_INTEGER,
	[TYPE_BOOLEAN] = PARQUET_BOOLEAN,
	[TYPE_NAME] = PARQUET_TEXT,
	[TYPE_TEXT] = PARQUET_TEXT,
};

struct row_batch {
	const struct row_cursor *cursor;
	const struct row *rows;
	size_t count;
};

static inline void put_cell(struct parquet_column *column, const struct row_batch *batch,
			    const struct row *row, unsigned index, enum column_type type)
{
	int64_t cell = row->cells[index];

	if (row_is_null(row, index))
		parquet_put_null(column);
	else if (type == TYPE_TEXT)
		parquet_put_text(column, row_cursor_text(batch->cursor, row, index).text);
	else if (type != TYPE_NAME)
		parquet_put_integer(column, cell);
	else if (!parquet_put_again(column, (size_t)cell))
		parquet_put_keyed(column, (size_t)cell,
				  row_cursor_name(batch->cursor, (size_t)cell).text);
}

// Sets `changes` to nonzero for each column whose cells differ, and returns a bit for each that has
// a NULL.
static uint32_t survey(const struct row_batch *batch, int64_t *changes)
{
	const struct row first = batch->rows[0];
	int64_t found[TABLE_COLUMNS_MAX] = { 0 };
	uint32_t nulls = 0;

	for (const struct row *row = batch->rows; row < batch->rows + batch->count; row++) {
		nulls |= row->nulls;
#pragma GCC unroll 32
		for (unsigned i = 0; i < TABLE_COLUMNS_MAX; i++)
			found[i] |= row->cells[i] ^ first.cells[i];
	}
	memcpy(changes, found, sizeof(found));
	return nulls;
}

static void put_batch(struct parquet_writer *writer, const struct table_schema *schema,
		      const struct row_batch *batch)
{
	const struct row *rows = batch->rows;
	size_t count = batch->count;
	int64_t changes[TABLE_COLUMNS_MAX];
	uint32_t nulls = survey(batch, changes);

	for (unsigned i = 0; i < schema->column_count; i++) {
		struct parquet_column *column = &writer->columns.items[i];
		enum column_type type = schema->columns[i].type;
		bool has_nulls = nulls >> i & 1;

		if (!has_nulls && !changes[i]) {
			put_cell(column, batch, rows, i, type);
			parquet_repeat(column, count - 1);
		} else if (!has_nulls && column->type != PARQUET_TEXT) {
			uint64_t *room = parquet_put_integers(column, count);

			for (size_t j = 0; j < count; j++)
				room[j] = (uint64_t)rows[j].cells[i];
		} else {
			for (size_t j = 0; j < count; j++)
				put_cell(column, batch, &rows[j], i, type);
		}
	}
	parquet_end_rows(writer, count);
}

// `overlap` may be NULL.
static struct error *put_rows(struct parquet_writer *writer, struct trace *trace,
			      const struct row_request *request, struct overlap *overlap)
{
	AUTO_DESTROY(row_cursor) struct row_cursor *cursor = row_cursor_create(trace, request);
	struct row_batch batch = { cursor };
	size_t left;

	// Each cursor numbers names in its own way.
	VECTOR_FOR_EACH(column, &writer->columns)
		parquet_forget_keys(column);
	while (!writer->sink->errnum && (left = row_cursor_next(cursor, &batch.rows))) {
		if (overlap)
			TRY(overlap_remove(overlap, &request->bounds, &batch.rows, &left));
		for (; left; left -= batch.count, batch.rows += batch.count) {
			batch.count = smaller(left, parquet_room(writer));
			put_batch(writer, table_schema(request->table), &batch);
		}
	}
	return NULL;
}

static PRINTF_LIKE(3, 4) void put_pair(struct parquet_writer *writer, const char *key,
				       const char *format, ...)
{
	AUTO_FREE char *value = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *printable = text_printable(value);

	parquet_add_pair(writer, key, printable);
}

static void put_metadata(struct parquet_writer *writer, const struct export_job *job)
{
	const struct trace *trace = job->trace;
	bool is_filtered = selection_narrows(&job->selection) || trace->cut.flags;
	CLEANUP(text_set_deinit) struct text_set flaws = { 0 };

	put_pair(writer, "weft.table", "%s", table_schema(job->options.table)->name);
	put_pair(writer, "weft.part", "%u/%u", job->options.part.number, job->options.part.count);
	put_pair(writer, "weft.trace", "%s", trace->path);
	put_pair(writer, "weft.filtered", is_filtered ? "true" : "false");
	put_pair(writer, "weft.complete", trace->damage ? "false" : "true");
	put_pair(writer, "weft.gaps", "%" PRIu64, trace->totals.gaps);
	put_pair(writer, "weft.lost", "%" PRIu64, trace->totals.lost);
	flaws_describe(trace, job->selection.window, &flaws);
	for (size_t i = 0; i < flaws.texts.count; i++) {
		AUTO_FREE char *key = xasprintf("weft.warning.%zu", i + 1);

		put_pair(writer, key, "%s", flaws.texts.items[i]);
	}
}

void export_parquet_table(struct export_job *job)
{
	const struct table_schema *schema = table_schema(job->options.table);
	struct row_request whole = row_request_all(job->options.table, &job->selection);
	struct row_request pieces[PART_PIECES];
	CLEANUP(parquet_writer_deinit) struct parquet_writer writer;
	CLEANUP(overlap_deinit) struct overlap overlap = { job->trace, &whole, job->options.part };

	// Without leaps, the part that has `main` would read everything.
	whole.may_leap = job->options.part.count > 1 && !job->trace->damage;

	size_t count = part_requests(job->trace, &whole, job->options.part, pieces);

	parquet_writer_init(&writer, &job->sink);
	for (unsigned i = 0; i < schema->column_count; i++)
		parquet_add_column(&writer, schema->columns[i].name,
				   stored_types[schema->columns[i].type]);
	// Only the first piece can begin inside a thread.
	for (size_t i = 0; i < count && !job->error; i++)
		job->error = put_rows(&writer, job->trace, &pieces[i], i ? NULL : &overlap);
	if (job->error)
		return;
	put_metadata(&writer, job);
	parquet_finish(&writer);
}

static struct error *export_file(struct trace *trace, const struct selection *selection,
				 enum table_id table, struct private_folder *folder)
{
	static const struct export_format format = { .write = export_parquet_table };
	const struct export_options options = { .table = table, .part = WHOLE_TABLE };
	AUTO_FREE char *name = xasprintf("%s.parquet", table_schema(table)->name);
	AUTO_CLOSE int fd = -1;

	TRY(private_folder_append(folder, name, &fd));
	return export_trace(&format, trace, selection, &options, fd, folder->path);
}

struct error *export_parquet(struct trace *trace, const struct selection *selection,
			     struct private_folder *folder)
{
	// `traces` checks every chunk. It goes first, so that all the files tell of the same
	// damage.
	TRY(export_file(trace, selection, TABLE_TRACES, folder));
	for (enum table_id table = 0; table < TABLES; table++) {
		if (table != TABLE_TRACES)
			TRY(export_file(trace, selection, table, folder));
	}
	return NULL;
}
