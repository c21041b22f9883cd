#include "sql/virtual_table.h"

#include "base/memory.h"
#include "sql/plan.h"

struct virtual_table {
	sqlite3_vtab base;
	struct query_data *data;
	enum table_id id;
};

struct scan {
	sqlite3_vtab_cursor base;
	const struct table_schema *schema;
	struct query_data *data;
	struct row_filter filter;
	struct row_source *source;
	struct row_batch batch;
	const struct row *row, *end; // the first is NULL at the end
};

// SQLite tells rows apart when it unites the sides of an OR, and in a RIGHT JOIN. No 64 bits could
// number them alike in every scan, so the tables have a key in a hidden column.
static char *declaration(const struct table_schema *schema)
{
	static const char *const types[] = {
		[TYPE_INTEGER] = "INTEGER",
		[TYPE_BOOLEAN] = "BOOLEAN",
		[TYPE_NAME] = "TEXT",
		[TYPE_TEXT] = "TEXT",
	};
	sqlite3_str *text = sqlite3_str_new(NULL);

	sqlite3_str_appendall(text, "CREATE TABLE x(");
	for (unsigned i = 0; i < schema->column_count; i++)
		sqlite3_str_appendf(text, "%s %s, ", schema->columns[i].name,
				    types[schema->columns[i].type]);
	sqlite3_str_appendall(text, "row_key BLOB HIDDEN PRIMARY KEY) WITHOUT ROWID");
	return sqlite3_str_finish(text);
}

static void put_key(const struct scan *scan, sqlite3_context *context)
{
	const struct row *row = scan->row;
	unsigned time_column = scan->schema->time_column;
	const uint64_t key[] = { (uint64_t)scan->batch.trace << 32 | row->thread,
				 time_column ? (uint64_t)row->cells[time_column] : 0, row->tie };

	sqlite3_result_blob(context, key, sizeof(key), SQLITE_TRANSIENT);
}

// The arguments begin with the names of the module, the database and the table.
static int connect_table(sqlite3 *database, void *data, int count, const char *const *arguments,
			 sqlite3_vtab **created, char **message)
{
	enum table_id id = table_named(arguments[2]);

	if (id == TABLES)
		return SQLITE_ERROR;

	char *text = declaration(table_schema(id));
	int result = text ? sqlite3_declare_vtab(database, text) : SQLITE_NOMEM;

	sqlite3_free(text);
	if (result != SQLITE_OK)
		return result;

	struct virtual_table *table = NEW(struct virtual_table);

	table->data = data;
	table->id = id;
	*created = &table->base;
	return SQLITE_OK;
}

// If xCreate were xConnect itself, the module's name would be a table too.
static int create_table(sqlite3 *database, void *data, int count, const char *const *arguments,
			sqlite3_vtab **created, char **message)
{
	return connect_table(database, data, count, arguments, created, message);
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	const struct virtual_table *table = (struct virtual_table *)base;

	plan_choose(table_schema(table->id), trace_set_count(table->data->traces), info);
	return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_scan(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor)
{
	const struct virtual_table *table = (struct virtual_table *)base;
	struct scan *scan = NEW(struct scan);

	scan->schema = table_schema(table->id);
	scan->data = table->data;
	*cursor = &scan->base;
	return SQLITE_OK;
}

static void stop_scan(struct scan *scan)
{
	if (scan->source)
		row_source_destroy(TAKE(scan->source));
	row_filter_deinit(&scan->filter);
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
	stop_scan((struct scan *)cursor);
	free(cursor);
	return SQLITE_OK;
}

// Apart, to keep `next_row` small.
__attribute__((noinline)) static int next_batch(struct scan *scan)
{
	struct error *error = scan->source->next(scan->source, &scan->batch);

	scan->row = scan->end = NULL;
	if (error) {
		scan->data->failure = error_first(scan->data->failure, error);
		return SQLITE_IOERR;
	}
	if (scan->batch.count) {
		scan->row = scan->batch.rows;
		scan->end = scan->row + scan->batch.count;
	}
	return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *cursor, int number, const char *text, int count,
		      sqlite3_value **values)
{
	struct scan *scan = (struct scan *)cursor;
	struct plan plan = plan_from_text(text);

	stop_scan(scan);
	scan->filter =
		plan_filter(&plan, ((struct virtual_table *)cursor->pVtab)->id, values, count);
	scan->source = plan.order.count ? grouped_source_create(scan->data, &scan->filter,
								&plan.order, GROUP_MEMORY)
					: row_source_create(scan->data, &scan->filter);
	return next_batch(scan);
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
	struct scan *scan = (struct scan *)cursor;

	return ++scan->row < scan->end ? SQLITE_OK : next_batch(scan);
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
	return !((struct scan *)cursor)->row;
}

static int put_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int index)
{
	const struct scan *scan = (struct scan *)cursor;
	unsigned column = (unsigned)index;

	if (column == scan->schema->column_count) {
		put_key(scan, context);
	} else if (row_is_null(scan->row, column)) {
		sqlite3_result_null(context);
	} else if (scan->schema->columns[column].type == TYPE_NAME) {
		uint32_t name = batch_name(&scan->batch, scan->row->cells[column]);

		sqlite3_result_text(context, scan->data->names.texts.items[name],
				    (int)scan->data->name_sizes.items[name], SQLITE_STATIC);
	} else if (scan->schema->columns[column].type == TYPE_TEXT) {
		struct cell_text cell = row_cursor_text(scan->batch.cursor, scan->row, column);

		sqlite3_result_text64(context, cell.text, cell.size, SQLITE_TRANSIENT, SQLITE_UTF8);
	} else {
		sqlite3_result_int64(context, scan->row->cells[column]);
	}
	return SQLITE_OK;
}

int virtual_tables_create(sqlite3 *database, struct query_data *data)
{
	static const sqlite3_module module = {
		.xCreate = create_table,
		.xConnect = connect_table,
		.xBestIndex = choose_plan,
		.xDisconnect = disconnect_table,
		.xDestroy = disconnect_table,
		.xOpen = open_scan,
		.xClose = close_scan,
		.xFilter = start_scan,
		.xNext = next_row,
		.xEof = is_at_end,
		.xColumn = put_cell,
	};
	int result = sqlite3_create_module(database, "weft", &module, data);

	for (enum table_id id = 0; id < TABLES && result == SQLITE_OK; id++) {
		AUTO_FREE char *statement =
			xasprintf("CREATE VIRTUAL TABLE %s USING weft", table_schema(id)->name);

		result = sqlite3_exec(database, statement, NULL, NULL, NULL);
	}
	return result;
}
